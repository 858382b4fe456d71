"""Time that the resolver adds to asking the name server directly."""
from statistics import median

import bed
import net_bed

TARGET_MS = 1


def compare():
    with net_bed.Network() as network:
        network.start_dnsmasq()
        workers = (network.worker(),
                   network.confined_worker("auto", net_bed.rules(10, "*.bench.test:443")))
        direct_ns, confined_ns = net_bed.take_turns(
            workers, net_bed.NAMES,
            lambda worker, number: worker.ask("lookup", net_bed.DNS_PORT, number)[0])
    return {"direct": median(direct_ns) / 1e6, "picket": median(confined_ns) / 1e6,
            "first": confined_ns[0] / 1e6}


def measure():
    ms = bed.in_child(compare)
    if "error" in ms:
        return [f"lookup: {ms['error']}"]
    added = ms["picket"] - ms["direct"]
    bed.print_table("One lookup of a new name: milliseconds, the two taking turns", [
        ["host, engine auto", "direct", "picket", "added", "target"],
        ["median", f"{ms['direct']:.3f}", f"{ms['picket']:.3f}", f"{added:.3f}",
         bed.verdict(f"under {TARGET_MS}", added < TARGET_MS)],
        ["the first, which starts the resolver", "", f"{ms['first']:.3f}"]])
    return []
