"""The log of where packets are lost. It is compiled only when it is kept."""

from netsim.network.state import Network


def log_loss(net: Network, handle: int, sender: int, receiver: int, outcome: int) -> float:
    """`sender` had the packet last, and it was for `receiver`."""
    packet, now_ns = net.port.packets[handle], net.port.state[0]["now_ns"]
    row = net.loss_log.rows[net.loss_log.claim()]
    row["time_ns"], row["agent"], row["destination"], row["outcome"] = now_ns, sender, receiver, outcome
    row["origin"], row["packet"], row["flow"] = packet["origin"], packet["number"], packet["flow"]
    row["x_m"], row["y_m"] = net.place_m(sender, now_ns)
    row["destination_x_m"], row["destination_y_m"] = net.place_m(receiver, now_ns)
    return 0.0
