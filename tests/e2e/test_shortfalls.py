"""Never looser in silence: what the landlock engine cannot do stops the start unless accepted."""
import pytest

LANDLOCK = pytest.mark.engine("landlock")
RULES = {
    "blocked-globs": 'blocked: ["**/.env"]',
    "blocked-missing": "blocked: [missing]",
    "read-only-globs": 'read_only: ["*.lock"]',
    "read-only-missing": "read_only: [missing]",
}
EACH = pytest.mark.parametrize("name", RULES)


def policy_with(place, name, accepted="[]"):
    return place.policy(f"accept_weaker: {accepted}\nfilesystem:\n  read_write: [.]\n"
                        f"  {RULES[name]}  # rule\n")


def assert_starts_weaker(run, policy, name):
    assert (run.status, run.out) == (0, "it ran\n"), run.err
    assert name in run.err and policy.rule("rule") in run.err
    assert run.events.lifecycle("start")["weaker"] == [name]


@LANDLOCK
@EACH
def test_refused_with_the_rule_the_name_and_the_remedy(picket, place, name):
    policy = policy_with(place, name)
    picket.assert_never_starts(policy.rule("rule"), name, "accept_weaker", "lsm", policy=policy)


@LANDLOCK
@EACH
def test_accepted_by_name(picket, place, name):
    policy = policy_with(place, name, f"[{name}]")
    assert_starts_weaker(picket.run("echo", "it ran", policy=policy), policy, name)


@LANDLOCK
@pytest.mark.parametrize("accepted, options", [("[all]", []), ("[]", ["--best-effort"])],
                         ids=["all", "best-effort"])
def test_accepted_wholesale(picket, place, accepted, options):
    policy = policy_with(place, "blocked-globs", accepted)
    assert_starts_weaker(picket.run("echo", "it ran", policy=policy, options=options), policy,
                         "blocked-globs")


@LANDLOCK
def test_accepting_one_does_not_accept_another(picket, place):
    picket.assert_never_starts("blocked-globs",
                               policy=policy_with(place, "blocked-globs", "[blocked-missing]"))


@LANDLOCK
@pytest.mark.slow
def test_a_search_that_stops_at_its_limit(picket, place):
    for number in range(2001):
        (place.work / f"{number}.key").touch()
    policy = 'filesystem: {read_write: [.], blocked: ["*.key"]}\naccept_weaker: [blocked-globs%s]'
    picket.assert_never_starts("scan-limit", "accept_weaker", "lsm", policy=policy % "")
    run = picket.run("echo", "it ran", policy=policy % ", scan-limit")
    assert (run.status, run.out) == (0, "it ran\n"), run.err
    assert sorted(run.events.lifecycle("start")["weaker"]) == ["blocked-globs", "scan-limit"]


@LANDLOCK
def test_a_missing_path_that_cannot_be_made_is_no_shortfall(picket):
    run = picket.run("true", policy="filesystem: {read_write: [.], blocked: [~/.ssh]}")
    run.assert_clean()
    assert not run.events.lifecycle("start").get("weaker")


@LANDLOCK
def test_standing_limits_are_named_and_do_not_stop_a_start(picket, place):
    place.write("secret")
    run = picket.run("true", policy="filesystem: {read_write: [.], blocked: [secret]}\n"
                                    "exec: {allow: ['true']}")
    assert (run.status, run.err) == (0, "")
    assert set(run.events.lifecycle("start")["standing_limits"]) >= {
        "replaced-files", "unix-sockets", "library-programs", "inferred-events"}


@pytest.mark.engine("lsm")
def test_lsm_has_none(picket):
    run = picket.run("true", policy='filesystem: {read_write: [.], blocked: ["**/.env", missing], '
                                    'read_only: ["*.lock"]}')
    start = run.events.lifecycle("start")
    assert (run.status, start.get("weaker"), start.get("standing_limits")) == (0, None, None)
