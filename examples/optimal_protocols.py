"""The least-heat schedules of the three rules, as a table and as optimal_protocols.png."""

from pathlib import Path

import matplotlib.pyplot as plt
import thermolearn as tl

CONFIG = Path(__file__).with_name("optimal_protocol.toml")
RULES = {"hebbian": "Hebbian", "perceptron": "Perceptron", "adatron": "AdaTron"}
RAMP_TIMES = 0.5, 2, 8

figure, panels = plt.subplots(1, len(RAMP_TIMES), figsize=(10, 3.2), sharey=True, layout="constrained")
print("ramp_time rule ramp_heat optimal_heat simulated ramp_efficiency_sign optimal_efficiency_sign")
for ramp_time, panel in zip(RAMP_TIMES, panels, strict=True):
    panel.plot([0, ramp_time], [0, 1], ":", color="grey", label="linear ramp")
    for rule, label in RULES.items():
        best = tl.optimize(CONFIG, minimize="heat", rule=rule, ramp_time=ramp_time, quiet=True).isel(time=-1)
        ramp = tl.theory(CONFIG, rule=rule, ramp_time=ramp_time).isel(time=-1)
        print(
            f"{ramp_time} {rule} {ramp.heat_theory:.4f} {best.heat_theory:.4f} {best.heat:.3f}"
            f"±{best.heat_stderr:.3f} {ramp.efficiency_sign_theory:.3f} {best.efficiency_sign_theory:.3f}"
        )
        panel.plot([0, *best.node_time.values, ramp_time], [0, *best.node_value.values, 1], label=label)
    panel.set(xlabel="time", title=f"ramp_time = {ramp_time}")
panels[0].set_ylabel("factor on learning_rate = 4")
panels[0].legend(frameon=False)
figure.savefig("optimal_protocols.png", dpi=110)
