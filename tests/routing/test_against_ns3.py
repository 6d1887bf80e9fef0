import pytest

from analysis import wifi_meshes


@pytest.mark.filterwarnings("ignore::netsim.core.withholding.WithheldWarning")
@pytest.mark.parametrize("row", wifi_meshes.reference_rows(), ids=lambda row: f"{row.layout}-{row.routing}")
def test_routed_flows_over_wifi_agree_with_ns3(row):
    ours = wifi_meshes.measure(row, replications=4)
    if row.layout in ("chain2", "mesh50_still"):
        assert ours.delivery_ratio >= 0.99
        assert ours.mean_hops == pytest.approx(row.mean_hops, rel=0.05)
        assert ours.mean_delay_s == pytest.approx(row.mean_delay_s, rel=0.2)
    elif row.routing == "olsr":
        assert ours.delivery_ratio == pytest.approx(row.delivery_ratio, abs=0.05)
    else:  # ns-3's relays do not notice a broken link; see docs/routing.md
        assert ours.delivery_ratio >= row.delivery_ratio - 0.05
