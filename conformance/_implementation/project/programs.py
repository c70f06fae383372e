"""The programs that a project builds, in Go, Rust, Java and Python."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Literal
from xml.etree import ElementTree

from kubeproof._formats.objects import dig
from kubeproof.conformance._implementation.project.custom_kinds import mappings
from kubeproof.conformance._implementation.project.source_tree import SourceTree

PYTHON = "${KUBEPROOF_PYTHON}"

_USUAL_NAMES = ("cmd", "manager", "operator", "controller", "main", "controller-manager")


@dataclass(frozen=True)
class Program:
    language: Literal["Go", "Rust", "Java", "Python", "kopf", "Operator SDK"]
    name: str
    # Where it was found.
    source: PurePosixPath
    command: list[str]
    build: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    # Whether it is where projects usually keep their main program.
    is_usual: bool = True


def find_programs(tree: SourceTree) -> list[Program]:
    found = [program for find in (_kopf, _go, _rust, _maven, _gradle) for program in find(tree)]
    return found or [*_operator_sdk(tree)] or [*_python(tree)]


def _go(tree: SourceTree) -> Iterator[Program]:
    modules = [file.parent for file in tree.sources("go.mod")]
    mains = {file.parent for file in tree.sources("*.go") if _is_go_main(tree.text(file), file)}
    for folder in sorted(mains):
        module = next((parent for parent in (folder, *folder.parents) if parent in modules), None)
        if module is None or len(module.parts) > len(modules[0].parts):
            continue  # a nested module holds tools or plug-ins
        package = folder.relative_to(module)
        name = "manager" if str(package) in (".", "cmd") else package.name
        build = ["go", "build", *(["-C", str(module)] if module.parts else []), "-o", f"bin/{name}"]
        target = f"./{package}" if package.parts else "."
        yield Program("Go", name, folder, [f"{module / 'bin' / name}"], [*build, target], is_usual=name in _USUAL_NAMES)


def _is_go_main(text: str, file: PurePosixPath) -> bool:
    is_ignored = file.name.endswith("_test.go") or re.search(r"(?m)^//\s*(go:build|\+build) (ignore|tools)", text)
    return "func main()" in text and not is_ignored and bool(re.search(r"(?m)^package main\b", text))


def _rust(tree: SourceTree) -> Iterator[Program]:
    manifests = tree.sources("Cargo.toml")
    for file in manifests:
        cargo, crate = tree.toml(file), file.parent
        if not isinstance(package := dig(cargo, "package", "name"), str):
            continue
        # Each binary's name, by the path of its source.
        found = {f"src/bin/{path.name}": path.stem for path in tree.named("*.rs") if path.parent == crate / "src/bin"}
        found |= {"src/main.rs": package} if crate / "src/main.rs" in tree else {}
        found |= {str(each.get("path", each.get("name"))): str(each.get("name")) for each in mappings(cargo.get("bin"))}
        workspaces = (other.parent for other in manifests if "workspace" in tree.toml(other))
        root = next((folder for folder in workspaces if folder in file.parents), crate)
        for path, name in found.items():
            build = ["cargo", "build", *([f"--manifest-path={file}"] if crate.parts else []), "--bin", name]
            is_usual = path == "src/main.rs" or name in (*_USUAL_NAMES, dig(cargo, "package", "default-run"))
            yield Program("Rust", name, file, [str(root / "target/debug" / name)], build, is_usual=is_usual)


def _maven(tree: SourceTree) -> Iterator[Program]:
    poms = tree.sources("pom.xml")
    for file in poms:
        try:
            pom = ElementTree.fromstring(tree.text(file))
        except ElementTree.ParseError:
            continue
        if pom.findtext("{*}packaging") == "pom":
            continue
        root, target = poms[0] if poms[0].parent in file.parents else file, file.parent / "target"
        maven = "./mvnw" if "mvnw" in tree else "mvn"
        build = [maven, "--batch-mode", *([f"--file={root}"] if root.parent.parts else []), "-DskipTests", "package"]
        name = pom.findtext("{*}artifactId", "")
        if jar := _runnable_jar(pom, tree.text(file)):
            yield Program("Java", name, file, ["java", "-jar", str(target / jar)], build)
        elif main := _main_class(tree, file.parent / "src/main/java"):
            command = ["java", "-cp", f"{target}/classes:{target}/dependency/*", main]
            yield Program("Java", name, file, command, [*build, "dependency:copy-dependencies"])


def _runnable_jar(pom: ElementTree.Element, text: str) -> str | None:
    """The path in target/ of a jar that has the program with its dependencies, if the build makes one."""
    if "quarkus" in text:
        return "quarkus-app/quarkus-run.jar"
    name = pom.findtext("{*}artifactId", "")
    version = pom.findtext("{*}version") or pom.findtext("{*}parent/{*}version", "")
    properties = {each.tag.rpartition("}")[2]: each.text or "" for each in pom.iterfind("{*}properties/*")}
    jar = pom.findtext(".//{*}finalName") or f"{name}-{version}"
    for key, value in {"project.artifactId": name, "project.version": version, **properties}.items():
        jar = jar.replace(f"${{{key}}}", value)
    if "${" in jar or not re.search("maven-shade-plugin|spring-boot-maven-plugin|jar-with-dependencies", text):
        return None
    has_suffix = "jar-with-dependencies" in text and pom.findtext(".//{*}appendAssemblyId") != "false"
    return f"{jar}-jar-with-dependencies.jar" if has_suffix else f"{jar}.jar"


def _main_class(tree: SourceTree, root: PurePosixPath) -> str | None:
    files = [file for file in tree.named("*.java") if root in file.parents and "void main(" in tree.text(file)]
    return ".".join(files[0].relative_to(root).with_suffix("").parts) if len(files) == 1 else None


def _gradle(tree: SourceTree) -> Iterator[Program]:
    settings = tree.text("settings.gradle") + tree.text("settings.gradle.kts")
    named = re.search(r"""rootProject\.name\s*=\s*["']([^"'\n]+)""", settings)
    for file in tree.sources("build.gradle", "build.gradle.kts"):
        text, output = tree.text(file), file.parent / "build"
        name = file.parent.name or (named[1] if named else tree.folder.name)
        if "quarkus" in text:
            task, command = "quarkusBuild", ["java", "-jar", str(output / "quarkus-app/quarkus-run.jar")]
        elif "org.springframework.boot" in text:
            version = re.search(r"""(?m)^version\s*=?\s*["']([^"'\n]+)""", text)
            jar = f"{name}-{version[1]}.jar" if version else f"{name}.jar"
            task, command = "bootJar", ["java", "-jar", str(output / "libs" / jar)]
        elif re.search(r"\bapplication\b", text):
            task, command = "installDist", [str(output / "install" / name / "bin" / name)]
        else:
            continue
        yield Program("Java", name, file, command, ["./gradlew" if "gradlew" in tree else "gradle", task])


def _operator_sdk(tree: SourceTree) -> Iterator[Program]:
    """An operator that is a chart or an Ansible role has no program of its own: one of the SDK's runs it."""
    if watches := mappings(tree.yaml("watches.yaml")):
        name = "helm-operator" if "chart" in watches[0] else "ansible-operator"
        yield Program("Operator SDK", name, PurePosixPath("watches.yaml"), [name, "run"])


def _kopf(tree: SourceTree) -> Iterator[Program]:
    handlers = kopf_handlers(tree)
    scripts = [file for file in _python_sources(tree) if re.search(r"\bkopf\.(run|operator)\(", tree.text(file))]
    if scripts:
        yield _python_program(tree, scripts[0])
    elif handlers:
        yield Program("kopf", "kopf", handlers[0], [PYTHON, "-m", "kopf", "run"], env=_python_path(tree, handlers[0]))


def kopf_handlers(tree: SourceTree) -> list[PurePosixPath]:
    decorator = re.compile(r"(?m)^\s*@kopf\.(on|timer|daemon|index)\b|^from kopf import .*\b(on|timer|daemon)\b")
    return [file for file in _python_sources(tree) if decorator.search(tree.text(file))]


def _python(tree: SourceTree) -> Iterator[Program]:
    uses_a_client = re.compile(r"(?m)^\s*(from|import) (kubernetes\w*|kr8s|lightkube|pykube)\b")
    if any(uses_a_client.search(tree.text(file)) for file in _python_sources(tree)):
        for file in _python_sources(tree):
            is_script = re.search(r"__name__ == .__main__.", tree.text(file))
            if is_script or file.stem in ("__main__", *_USUAL_NAMES):
                yield _python_program(tree, file)


def _python_program(tree: SourceTree, file: PurePosixPath) -> Program:
    name = file.parent.name if file.stem == "__main__" else file.stem
    command = [PYTHON, *python_target(tree, file)]
    is_usual = file.stem in ("__main__", *_USUAL_NAMES)
    return Program("Python", name, file, command, env=_python_path(tree, file), is_usual=is_usual)


def python_target(tree: SourceTree, file: PurePosixPath) -> list[str]:
    """How Python and kopf are told to load a file: by its path, or with -m if it is part of a package."""
    root = _import_root(tree, file)
    if root == file.parent:
        return [str(file)]
    return ["-m", ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__")]


def _python_path(tree: SourceTree, file: PurePosixPath) -> dict[str, str]:
    root = _import_root(tree, file)
    return {"PYTHONPATH": os.fspath(root)} if root.parts else {}


def _import_root(tree: SourceTree, file: PurePosixPath) -> PurePosixPath:
    return next(folder for folder in file.parents if not folder.parts or folder / "__init__.py" not in tree)


def _python_sources(tree: SourceTree) -> list[PurePosixPath]:
    return [file for file in tree.sources("*.py") if not re.match(r"test_|conftest\.|setup\.|noxfile\.", file.name)]
