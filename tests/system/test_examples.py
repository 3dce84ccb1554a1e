"""The examples that /v1/kinds offers."""

SEEDS = range(1, 17)


def test_an_example_that_leaves_its_seed_to_chance_is_done_with_any(daemon):
    examples = [example for kind in daemon.ask("GET", "/v1/kinds").json["kinds"] for example in kind["examples"]]
    failures = []
    for example in examples:
        spec = example["spec"]
        resolved = daemon.ask("POST", "/v1/validate", spec).json["spec"]
        for key in {"seed", "sweep_seed"} & resolved.keys() - spec.keys():
            for seed in SEEDS:
                job = daemon.submit({**spec, key: seed}, 60)
                if job["state"] != "done":
                    failures.append((example["title"], seed, job["error"]))
    assert daemon.ask("GET", "/v1/jobs").json["jobs"] != []
    assert failures == []
