from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import hilbert

from dakit.data import Bearing, Recording
from dakit.data.simulate import FAULTS, Machine, demo_machines, simulate, simulate_like
from dakit.errors import DataError, SettingsError

BEARING = Bearing.from_geometry(9, 0.3126, 1.537)
MACHINE = Machine(rpm=1500, bearing=BEARING, shaft=0.0)


def envelope_spectrum(recording):
    envelope = np.abs(hilbert(recording.read()[0]))
    orders = np.fft.rfftfreq(len(envelope), 1 / recording.sample_rate) / (recording.rpm / 60)
    return orders, np.abs(np.fft.rfft(envelope - envelope.mean()))


@pytest.mark.parametrize(
    ("fault", "order"), [("outer", BEARING.bpfo), ("inner", BEARING.bpfi), ("ball", 2 * BEARING.bsf)]
)
@pytest.mark.parametrize("bearing", [BEARING, Bearing(BEARING.bpfo, BEARING.bpfi)])
def test_a_defect_strikes_at_its_own_frequency(fault, order, bearing):
    orders, lines = envelope_spectrum(*simulate(replace(MACHINE, bearing=bearing), [fault]))
    assert orders[np.argmax(lines * (orders > 2.5))] == pytest.approx(order, rel=0.01)


def test_the_load_zone_modulates_an_inner_defect_but_not_an_outer_one():
    def once_per_turn(fault):
        orders, lines = envelope_spectrum(*simulate(MACHINE, [fault]))
        return lines[np.abs(orders - 1) < 0.02].max()

    assert once_per_turn("inner") > 5 * once_per_turn("outer")


def test_the_seed_decides_the_signals():
    first, again, other = (simulate(MACHINE, seconds=0.1, seed=seed)[1].read() for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_recordings_carry_their_label_speed_and_bearing():
    for machine in demo_machines():
        recordings = simulate(machine, seconds=0.5, recordings_per_class=2)
        assert [r.label for r in recordings] == [fault for fault in FAULTS for _ in range(2)]
        assert {(r.rpm, r.bearing, r.duration) for r in recordings} == {(machine.rpm, machine.bearing, 0.5)}


def test_a_simulated_source_takes_the_targets_conditions_and_nothing_of_its_signals():
    def source(signal):
        target = [Recording(signal, 5000, rpm, bearing=BEARING) for rpm in (1500, 3000)]
        return simulate_like(target, machines=2)

    silent, loud = source(np.zeros((2, 100))), source(np.ones((2, 100)))
    assert {(r.rpm, r.sample_rate, r.channels) for r in silent} == {(1500, 5000, 2), (3000, 5000, 2)}
    assert all(np.array_equal(a.read(), b.read()) for a, b in zip(silent, loud, strict=True))


def test_mistakes_name_their_cure():
    with pytest.raises(DataError, match="Give rpm"):
        simulate_like([Recording(np.zeros(100), 5000)])
    with pytest.raises(SettingsError, match="Did you mean 'inner'"):
        simulate(MACHINE, ["iner"])
    with pytest.raises(SettingsError, match="half the sample rate"):
        simulate(replace(MACHINE, sample_rate=2000))
