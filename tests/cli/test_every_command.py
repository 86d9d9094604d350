import re


def test_every_command_has_an_example_and_the_shared_options(vinea):
    lines = vinea("--help").stdout.split("Commands:\n")[1].split("\n\n")[0].splitlines()
    commands = [re.split(" {2,}", line.strip())[0] for line in lines]
    assert {"count", "label boxes", "train-embedding"} <= set(commands)
    for command in commands:
        text = vinea(*command.split(), "--help").stdout
        for expected in (f"Example: vinea {command}", "--threads", "--seed", "--quiet", "--config"):
            assert expected in text, command
        error = vinea(*command.split(), "--no-such-option", status=2)
        assert error.stdout == ""
        assert len(error.stderr.splitlines()) == 1
