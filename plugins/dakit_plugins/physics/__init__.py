"""Front ends from bearing physics, which don't depend on sample rate, gain or offset."""

import dakit


@dakit.hookimpl
def dakit_register(registry: dakit.Registry) -> None:
    registry.front_ends.add("envelope", "dakit_plugins.physics.front_ends:EnvelopeSpectrum")
    registry.front_ends.add("fault-orders", "dakit_plugins.physics.front_ends:FaultOrders")
