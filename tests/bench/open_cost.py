"""Guest instructions that confinement adds to one open and close."""
import bed
import open_bed

# The way to run the loop, and whether that confines it. The first two run before any picketd has.
LEGS = {
    "unconfined": (open_bed.unconfined, False),
    "AppArmor": (open_bed.under_apparmor, True),
    "lsm": (lambda: open_bed.under_picket("lsm"), True),
    "lsm, 10,000 rules": (lambda: open_bed.under_picket("lsm", open_bed.MANY_RULES), True),
    "outside, lsm": (lambda: open_bed.beside_a_sandbox("lsm"), False),
    "landlock": (lambda: open_bed.under_picket("landlock"), True),
    "outside, landlock": (lambda: open_bed.beside_a_sandbox("landlock"), False),
}


def count(name):
    way, is_confined = LEGS[name]
    with way() as (prefix, environment):
        return {"instructions": open_bed.run_loop(prefix, environment, is_confined)}


def count_in_guest():
    open_bed.lay_out()
    return {name: bed.attempt(count, name) for name in LEGS}


def targets_of(kernel, base, added):
    def outside(engine):
        percent = 100 * added[f"outside, {engine}"] / base
        return [kernel, f"outside every sandbox, {engine}", f"{percent:+.1f}%",
                bed.verdict("at most +2.5%", percent <= 2.5)]

    return [
        [kernel, "lsm / AppArmor", *bed.against_target(added["lsm"] / added["AppArmor"], 1.0)],
        [kernel, "10,000 rules / 10",
         *bed.against_target(added["lsm, 10,000 rules"] / added["lsm"], 1.05)],
        outside("lsm"), outside("landlock")]


def measure():
    rows, targets, errors = [["kernel", *LEGS]], [["kernel", "measure", "result", "target"]], []
    for kernel, legs in bed.in_guests(count_in_guest, "--icount").items():
        parts = {"guest": legs} if "error" in legs else legs
        failures = [f"{kernel}, {name}: {part['error']}"
                    for name, part in parts.items() if "error" in part]
        errors += failures
        if failures:
            continue
        base = legs.pop("unconfined")["instructions"]
        added = {name: leg["instructions"] - base for name, leg in legs.items()}
        rows.append([kernel, f"{base:,.0f}", *(f"{value:+,.0f}" for value in added.values())])
        targets += targets_of(kernel, base, added)
    bed.print_table(f"Instructions for one open and close, over {len(open_bed.FILES)} paths of "
                    f"{open_bed.MEAN_LENGTH} bytes on average", rows)
    bed.print_table("What is added to an open", targets)
    return errors
