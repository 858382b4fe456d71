"""Time to run /bin/true in a container under a policy, as a ratio to a plain `docker run --rm`."""
import json
import sys
from typing import NamedTuple

import bed

SUITE = bed.HERE.parent / "e2e"
sys.path.append(str(SUITE))

from support import host  # noqa: E402
from support.dockerd import DOCKER, Dockerd  # noqa: E402
from support.installation import Installation  # noqa: E402
from support.network import OTHER_V4  # noqa: E402
from support.place import Place  # noqa: E402

TARGET = 1.15
ROUNDS = 30

GRANTED, UNLISTED = f"{OTHER_V4}:443", f"{OTHER_V4}:9"
CONFIG = "containers: [{match: {labels: {guarded: '*'}}, policy: hook.yaml}]"
HOOK_POLICY = f"""
    extends: preset:container
    accept_weaker: [attach-files, raw-sockets]
    network: {{allow: [{GRANTED}]}}
"""


class Leg(NamedTuple):
    """`answer` is what a connect to UNLISTED gives. It shows the confinement, or the network."""
    start: list
    answer: str

    def check(self, **options):
        answer = bed.output_of([*self.start, "/probe", "connect", UNLISTED], **options).strip()
        if answer != self.answer:
            raise bed.NotMeasured(f"a connect gave {answer} instead of {self.answer} under: "
                                  + " ".join(map(str, self.start)))


def medians_ms(legs, **options):
    for leg in legs:
        leg.check(**options)
    commands = [word for leg in legs for word in (*leg.start, "/bin/true", ";")]
    medians_ns = bed.output_of([bed.BUILD / "bench/interleave", str(ROUNDS), *commands], **options)
    return [int(each) / 1e6 for each in medians_ns.split()]


def compare():
    program = host.programs() / "picket"
    with Installation(CONFIG) as installation, Dockerd() as dockerd, \
            Place(host.user("root")) as place:
        installation.write("hook.yaml", HOOK_POLICY)
        installation.start()
        image = dockerd.image("busybox")
        options = {"cwd": place.work, "env": {**place.environment, "DOCKER_HOST": dockerd.host,
                                              "PICKET_ROOT": str(installation.root)}}
        # The default runtime stays runc, so that only the legs that ask for the hook get it.
        setup = json.loads(bed.output_of([program, "hook", "setup", "docker"], **options))
        dockerd.reload({"runtimes": setup["runtimes"]})
        hook = f"--runtime={setup['default-runtime']}"

        def docker(*flags, answer="ECONNREFUSED"):
            return Leg([DOCKER, "run", "--rm", *flags, image], answer)

        def picket(*flags):
            return Leg([program, "run", "--provider", "docker", "--image", image,
                        "--allow-read", "/probe", *flags, "--"], "EPERM")

        groups = {
            "bridge": [docker(), picket("--allow-net", GRANTED)],
            "none": [docker("--network=none", answer="ENETUNREACH"), picket()],
            "hook": [docker(), docker(hook, "--label=guarded=yes", answer="EPERM"), docker(hook)]}
        return {name: medians_ms(legs, **options) for name, legs in groups.items()}


def rows_of(ms):
    for group, title in (("bridge", "a network grant; the default bridge"),
                         ("none", "no network; --network none")):
        plain, picket = ms[group]
        yield [title, f"{plain:.1f}", f"{picket:.1f}", *bed.against_target(picket / plain, TARGET)]
    plain, *hooked = ms["hook"]
    for title, each in zip(("the hook, with a match", "the hook, with none"), hooked):
        yield [title, f"{plain:.1f}", f"{each:.1f}", f"{each / plain:.2f}"]


def measure():
    ms = bed.in_child(compare, [SUITE / "run", "--exec"], limit_seconds=None)
    if "error" in ms:
        return [f"docker: {ms['error']}"]
    bed.print_table("/bin/true in a container: median milliseconds, taking turns", [
        ["host, engine auto", "docker run --rm", "picket", "ratio", "target"], *rows_of(ms)])
    return []
