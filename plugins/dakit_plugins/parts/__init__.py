"""The losses, reweighters, schedulers and front ends that the methods share."""

import dakit


@dakit.hookimpl
def dakit_register(registry: dakit.Registry) -> None:
    registry.losses.add("adversarial", f"{__name__}.losses:Adversarial")
    registry.losses.add("mmd", f"{__name__}.losses:MMD")
    registry.losses.add("linear-mmd", f"{__name__}.losses:LinearMMD")
    registry.losses.add("classifier-discrepancy", f"{__name__}.losses:ClassifierDiscrepancy")

    registry.reweighters.add("uniform", f"{__name__}.reweighters:Uniform")
    registry.reweighters.add("entropy", f"{__name__}.reweighters:Entropy")

    registry.schedulers.add("constant", f"{__name__}.schedulers:Constant")
    registry.schedulers.add("ramp", f"{__name__}.schedulers:Ramp")
    registry.schedulers.add("annealing", f"{__name__}.schedulers:Annealing")
    registry.schedulers.add("cosine", f"{__name__}.schedulers:Cosine")
    registry.schedulers.add("balance", f"{__name__}.balance:BalanceFactor")

    registry.front_ends.add("raw", f"{__name__}.front_ends:Raw")
    registry.front_ends.add("fft", f"{__name__}.front_ends:Amplitude")
    registry.front_ends.add("log-spectrum", f"{__name__}.front_ends:LogSpectrum")
    registry.front_ends.add("standardize", f"{__name__}.front_ends:Standardize")
    registry.front_ends.add("identity", f"{__name__}.front_ends:Identity")
