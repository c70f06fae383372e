"""Which commands `kubeproof init` guesses."""

import pytest

from tests.conformance.init.projects import GO, GO_MAIN, KOPF_HANDLERS, binding, crd, deployment, plain

PYTHON = "${KUBEPROOF_PYTHON}"
MAVEN = ["mvn", "--batch-mode", "-DskipTests", "package"]
CRATE = '[package]\nname = "widgets"\n'


def pom(plugins=""):
    return f"""<project xmlns="http://maven.apache.org/POM/4.0.0">
        <artifactId>widgets</artifactId><version>1.2</version><build>{plugins}</build></project>"""


PROGRAMS = {
    "go-among-others": (
        {"go.mod": "", "cmd/widget-operator/main.go": GO_MAIN, "cmd/ctl/main.go": GO_MAIN, "hack/gen.go": GO_MAIN},
        ["go", "build", "-o", "bin/widget-operator", "./cmd/widget-operator"],
        ["bin/widget-operator"],
    ),
    "go-in-a-folder": (
        {"src/go.mod": "", "src/main.go": GO_MAIN},
        ["go", "build", "-C", "src", "-o", "bin/manager", "."],
        ["src/bin/manager"],
    ),
    "rust": (
        {"Cargo.toml": CRATE, "src/main.rs": "", "src/bin/crdgen.rs": ""},
        ["cargo", "build", "--bin", "widgets"],
        ["target/debug/widgets"],
    ),
    "rust-workspace": (
        {"Cargo.toml": "[workspace]", "op/Cargo.toml": CRATE + '[[bin]]\nname = "run"\npath = "src/main.rs"'},
        ["cargo", "build", "--manifest-path=op/Cargo.toml", "--bin", "run"],
        ["target/debug/run"],
    ),
    "maven-shade": ({"pom.xml": pom("maven-shade-plugin")}, MAVEN, ["java", "-jar", "target/widgets-1.2.jar"]),
    "maven-assembly": (
        {"pom.xml": pom("<finalName>${project.artifactId}</finalName>jar-with-dependencies")},
        MAVEN,
        ["java", "-jar", "target/widgets-jar-with-dependencies.jar"],
    ),
    "quarkus": ({"pom.xml": pom("quarkus")}, MAVEN, ["java", "-jar", "target/quarkus-app/quarkus-run.jar"]),
    "maven-main-class": (
        {"pom.xml": pom(), "src/main/java/com/example/Main.java": "static void main(String[] args)"},
        [*MAVEN, "dependency:copy-dependencies"],
        ["java", "-cp", "target/classes:target/dependency/*", "com.example.Main"],
    ),
    "gradle": (
        {"build.gradle": "plugins { id 'application' }", "settings.gradle": "rootProject.name = 'op'", "gradlew": ""},
        ["./gradlew", "installDist"],
        ["build/install/op/bin/op"],
    ),
    "python-script": ({"main.py": "import kubernetes"}, None, [PYTHON, "main.py"]),
    "python-package": ({"op/__init__.py": "import kr8s", "op/__main__.py": ""}, None, [PYTHON, "-m", "op.__main__"]),
    "helm-operator": ({"watches.yaml": "- {kind: Widget, chart: charts/widget}"}, None, ["helm-operator", "run"]),
}


@pytest.mark.parametrize(("files", "build", "command"), PROGRAMS.values(), ids=PROGRAMS)
def test_the_build_and_the_command(init, files, build, command):
    done = init(plain() | files)
    assert (done.settings.get("build"), done.deployment["command"]) == (build, command)


@pytest.mark.parametrize(
    ("container", "dockerfile", "args"),
    [
        ({"command": ["/manager"], "args": ["-v"]}, "", None),
        ({"args": ["-v"]}, "", None),
        ({"args": ["serve", "-v"]}, "", None),
        ({"command": ["/manager", "serve"], "args": ["-v"]}, "", None),
        ({"command": ["sh", "-c", "sleep 1 && exec /manager --in=$HOME"]}, "", ["--in=$(HOME)"]),
        ({"args": ["/manager", "-v"]}, "", None),
        ({"args": ["manager", "-v"]}, 'FROM a\nENTRYPOINT ["/operator"]', ["manager", "-v"]),
        ({"args": ["-v"]}, 'FROM a\nCMD ["b"]\nFROM c\nENTRYPOINT ["tini", "--", "/m", "run"]', ["run", "-v"]),
        ({}, 'FROM a\r\nENTRYPOINT ["/manager"]\r\nCMD ["serve", \\\r\n "-v"]\r\n', ["serve", "-v"]),
    ],
)
def test_args_are_written_only_if_the_container_would_give_others(init, container, dockerfile, args):
    assert init(GO | plain(**container) | {"Dockerfile": dockerfile}).deployment.get("args") == args


def test_each_deployment_gets_the_program_that_it_is_named_after(init):
    files = {
        "go.mod": "",
        "cmd/operator/main.go": GO_MAIN,
        "cmd/webhook/main.go": GO_MAIN,
        "deploy/all.yaml": [deployment("widget-webhook"), deployment("redis", image="redis"), binding(), deployment()],
    }
    assert init(files).settings["deployments"] == {
        "widget-operator": {"command": ["bin/operator"]},
        "widget-webhook": {"command": ["bin/webhook"]},
    }


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({}, "no Go, Rust, Java or Python program was found"),
        ({"go.mod": "", "cmd/x/main.go": GO_MAIN, "cmd/y/main.go": GO_MAIN}, "it could be any of cmd/x, cmd/y"),
    ],
)
def test_a_command_that_cannot_be_told_is_left_to_fill_in(init, files, reason):
    done = init(plain() | files)
    assert f"fill in `command` in [deployments.widget-operator], and `build` if it needs one: {reason}." in done.output
    assert done.deployment == {}


def test_kopf_keeps_its_options_and_gets_the_local_file(init):
    dockerfile = "FROM python\nCMD kopf run /src/handlers.py --verbose -n shop"
    done = init(plain() | {"operator/handlers.py": KOPF_HANDLERS, "Dockerfile": dockerfile})
    assert done.deployment["command"] == [PYTHON, "-m", "kopf", "run"]
    assert done.deployment["args"] == ["operator/handlers.py", "--verbose", "-n", "shop"]


def test_kopf_loads_a_package_as_a_module(init):
    done = init(plain() | {"src/op/__init__.py": "", "src/op/handlers.py": KOPF_HANDLERS})
    assert done.deployment["args"] == ["--all-namespaces", "-m", "op.handlers"]
    assert done.deployment["env"] == {"PYTHONPATH": "src"}


def test_kopf_without_a_deployment_gets_a_ready_url(init):
    settings = init({"crd.yaml": crd(), "handlers.py": KOPF_HANDLERS}).settings
    assert settings["command"][-2:] == ["handlers.py", f"--liveness={settings['ready_url']}"]
