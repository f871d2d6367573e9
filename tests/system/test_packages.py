"""Each package, installed outside the checkout, and the GitHub Action's script."""

import os
import subprocess
import sys
import textwrap

import pytest
from conftest import BINARY, EXAMPLE, PROJECT

WHEELS = f"{sys.executable} -m venv env && env/bin/pip install --no-index"


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run(["strip", "-o", folder / "stripped", BINARY], check=True)
    subprocess.run([PROJECT / "packaging/build", folder / "stripped", folder], check=True)
    return folder


def shell(desk, script, **env):
    return subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=desk.folder, env=desk.env | env).returncode


@pytest.mark.parametrize(
    ("install", "prefix"),
    [
        ("tar -xzf $DIST/*.tar.gz --strip-components 1 && test -s share/man/man1/probative-attack-run.1", "."),
        ("dpkg-deb --extract $DIST/*.deb . && test -s usr/share/man/man1/probative.1.gz", "usr"),
        (f"{WHEELS} $DIST/probative-*.whl", "env"),
    ],
)
def test_a_package_runs_the_three_jobs_from_its_own_examples(desk, dist, install, prefix):
    script = f"""{install}
        PATH="$PWD/{prefix}/bin:$PATH"
        probative init
        probative doctor
        probative replay examples/history.csv --agent builtin:lookup --gate 'macro_f1>=0.5'
        probative attack run examples/suite.yaml --agent exec:cat --gate 'failed>=4'
        probative verify examples/incident/case.json --data examples/incident | grep ledger"""
    assert shell(desk, script, DIST=str(dist)) == 0


def test_the_sdks_install(desk, dist):
    script = f"""{WHEELS} $DIST/probative_sdk-*.whl
        env/bin/python -c 'from probative_sdk import Server'
        npm install --prefix . --offline $DIST/*.tgz
        test -s node_modules/probative-sdk/types/server.d.ts
        node --input-type=module -e 'import {{ serve }} from "probative-sdk"'"""
    assert shell(desk, script, DIST=str(dist)) == 0


@pytest.mark.parametrize(("least", "status"), [(0.5, 0), (1, 1)])
def test_the_action_fails_with_its_gate_and_expands_nothing(desk, least, status):
    script = textwrap.dedent((PROJECT / "action.yml").read_text().split("run: |\n")[1])
    arguments = f"replay {EXAMPLE} --agent builtin:lookup --gate macro_f1>={least} --label '$(exit 9) x=benign'"
    env = {"ARGUMENTS": arguments, "GITHUB_STEP_SUMMARY": "summary.md"}
    assert shell(desk, script, PATH=f"{BINARY.parent}:{os.environ['PATH']}", **env) == status
    assert "## Method" in (desk.folder / "summary.md").read_text()


@pytest.mark.parametrize(("system", "status"), [("Linux", 0), ("Darwin", 2)])
def test_the_action_installs_what_the_sandbox_needs_on_linux_alone(desk, system, status):
    stand_ins = {
        "uname": f"echo {system}",
        "id": "echo 1000",
        "sudo": 'echo "$@" >> asked',
        "sysctl": "echo 1",
    }
    for name, script in stand_ins.items():
        (desk.folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (desk.folder / name).chmod(0o755)
    (desk.folder / "asked").touch()
    assert shell(desk, f'PATH="$PWD" "$BASH" {PROJECT}/packaging/install-sandbox') == status
    expected = [
        "apt-get update",
        "apt-get install --yes --no-install-recommends bubblewrap strace",
        "sysctl --write kernel.apparmor_restrict_unprivileged_userns=0",
    ]
    assert (desk.folder / "asked").read_text().splitlines() == (expected if status == 0 else [])
