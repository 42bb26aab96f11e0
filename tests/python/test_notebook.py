"""The package in a real Jupyter kernel."""

import pytest
from jupyter_client.manager import KernelManager


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    manager = KernelManager(transport="ipc", ip="kernel")
    manager.start_kernel()
    client = manager.client()
    client.start_channels()
    client.wait_for_ready(60)
    yield manager, client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_a_notebook_gets_a_bar_can_interrupt_and_shows_each_figure_once(kernel):
    manager, client = kernel
    interrupts = []

    def interrupt_at_the_bar(message):
        if "weight-steps/s" in message["content"].get("text", "") and not interrupts:
            interrupts.append(message["content"]["text"])
            manager.interrupt_kernel()

    endless = "import thermolearn as tl; tl.run('single-weight', trajectories=1e13)"
    reply = client.execute_interactive(endless, output_hook=interrupt_at_the_bar, timeout=60)
    assert reply["content"]["ename"] == "KeyboardInterrupt"
    assert "\r[" in interrupts[0]

    for cell in (
        "tl.plot(tl.theory('single-weight'))",
        "figure = tl.plot(tl.theory('single-weight'))",
        "figure",
    ):
        messages = []
        client.execute_interactive(cell, output_hook=messages.append, timeout=60)
        assert sum("image/png" in message["content"].get("data", {}) for message in messages) == 1, cell
