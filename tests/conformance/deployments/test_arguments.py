import shlex

import pytest

from kubeproof.conformance._environment.deployments.container_env import expand_references
from kubeproof.conformance._implementation.arguments import UnreadableCommand, container_arguments


@pytest.mark.parametrize(
    ("command", "args", "local", "expected"),
    [
        ("/manager", "--a", "bin/manager", "--a"),
        ("", "--a b", "bin/manager", "--a b"),
        ("/manager --leader-elect", "--a", "bin/mine", "--leader-elect --a"),
        ("/operator serve", "--a", "bin/operator", "serve --a"),
        ("/operator serve", "--a", "bin/operator serve", "--a"),
        ("/operator", "run --a", "go run ./cmd", "run --a"),
        ("", "/manager --a", "bin/manager", "--a"),
        ("/tini -g -- /manager --a", "", "bin/manager", "--a"),
        ("dumb-init", "/manager --a", "bin/mine", "--a"),
        ("/usr/bin/env A=1 /manager", "--a", "bin/manager", "--a"),
        ("/bin/sh -c", "'exec /manager --a=$A --b=${B} --c=$(C)'", "bin/manager", "--a=$(A) --b=$(B) --c=$(C)"),
        ("bash -ec '/manager --a \"$@\"' --", "--b", "bin/manager", "--a --b"),
        ("sh -c '/manager \\\n --a\n'", "", "bin/manager", "--a"),
        ("/bin/sh /entrypoint.sh", "--a", "bin/manager", "--a"),
        ("python3 -u /app/main.py --a", "--b", "python main.py", "--a --b"),
        ("python", "-m operator --a", "python -m operator", "--a"),
        ("python", "main.py --a", "python", "main.py --a"),
        ("java -Xmx1g -cp /lib com.example.Main --a", "", "java -jar target/mine.jar", "--a"),
        ("java $(JAVA_OPTS) -jar /app.jar --a", "", "java -jar target/mine.jar", "--a"),
        ("kopf run --standalone /src/handlers.py", "-A", "python -m kopf run handlers.py", "--standalone -A"),
        ("", "run /src/handlers.py --verbose", "kopf run handlers.py", "--verbose"),
    ],
)
def test_the_arguments_are_what_follows_the_program(command, args, local, expected):
    container = {"command": shlex.split(command), "args": shlex.split(args)}
    assert container_arguments(container, shlex.split(local)) == expected.split()


@pytest.mark.parametrize("script", ["a && b", "a; b", "a | b", "a > log", "a\nb", "a `b`", "a $(b c)", "a ${B:-c}"])
def test_a_script_of_more_than_one_simple_command_is_not_guessed_at(script):
    with pytest.raises(UnreadableCommand):
        container_arguments({"command": ["sh", "-c", script]}, ["bin/manager"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$(A)-$(A)", "$(B)-$(B)"),
        ("$$(A)", "$(A)"),
        ("$$$(B)", "$b"),
        ("$(UNKNOWN) $A ${A} $(A", "$(UNKNOWN) $A ${A} $(A"),
        ("<$(EMPTY)>", "<>"),
    ],
)
def test_references_expand_as_in_kubernetes(text, expected):
    assert expand_references(text, {"A": "$(B)", "B": "b", "EMPTY": ""}) == expected
