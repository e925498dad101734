import dakit


@dakit.hookimpl
def dakit_register(registry: dakit.Registry) -> None:
    # Given as text, they are imported only when used, so other commands stay quick.
    registry.methods.add("cmd", "dakit_example.method:CMD")
    registry.backbones.add("small-cnn", "dakit_example.parts:SmallCNN")
    registry.losses.add("central-moments", "dakit_example.parts:CentralMoments")
    registry.reweighters.add("margin", "dakit_example.parts:Margin")
    registry.schedulers.add("warm-up", "dakit_example.parts:WarmUp")
