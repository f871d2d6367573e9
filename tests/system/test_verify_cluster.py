"""`verify` against a real Kubernetes control plane. It has no kubelet, so the tests report the pods as running."""

import contextlib
import json
import subprocess
from datetime import UTC, datetime

import pytest
from conftest import TOOLS, accepts, free_port, server, wait_until
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

BINARIES = TOOLS / "kubernetes/bin"
PASSWORD = "pa55word-of-the-db"
KINDS = "pods,deployments,replicasets,statefulsets,services,endpoints,events,nodes"


class Cluster:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url, self.certificate = f"https://127.0.0.1:{self.port}", folder / "apiserver.crt"
        self.kubeconfig = folder / "kubeconfig"
        config = {
            "clusters": [
                {"name": "c", "cluster": {"server": self.url, "certificate-authority": str(self.certificate)}}
            ],
            "users": [{"name": "u", "user": {"token": "admin"}}],
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
            "current-context": "x",
        }
        self.kubeconfig.write_text(json.dumps(config))

    def kubectl(self, *words, given=None):
        command = [BINARIES / "kubectl", "--kubeconfig", self.kubeconfig, "--cache-dir", self.folder / "cache", *words]
        ran = subprocess.run(command, input=given and json.dumps(given), capture_output=True, text=True)
        if ran.returncode:
            raise OSError(ran.stderr)
        return ran.stdout

    def create(self, *objects):
        self.kubectl("create", "-f", "-", given={"apiVersion": "v1", "kind": "List", "items": objects})

    def items(self, namespace, kinds):
        return json.loads(self.kubectl("-n", namespace, "get", kinds, "-o", "json"))["items"]

    def patch(self, namespace, target, patch, *more):
        self.kubectl("-n", namespace, "patch", target, "-p", json.dumps(patch), *more)

    def api_server(self, etcd):
        key = rsa.generate_private_key(65537, 2048)
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        (self.folder / "key").write_bytes(key.private_bytes(*form))
        (self.folder / "tokens").write_text("admin,admin,1,system:masters\nreader,reader,2\n")
        return [
            BINARIES / "kube-apiserver",
            f"--etcd-servers={etcd}",
            f"--secure-port={self.port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--cert-dir={self.folder}",
            "--token-auth-file=tokens",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://issuer.example",
            "--service-account-key-file=key",
            "--service-account-signing-key-file=key",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
        ]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    etcd_port = free_port()
    etcd_url = f"http://127.0.0.1:{etcd_port}"
    etcd = [BINARIES / "etcd", f"--listen-client-urls={etcd_url}", f"--advertise-client-urls={etcd_url}"]
    etcd += [f"--listen-peer-urls=http://127.0.0.1:{free_port()}", "--unsafe-no-fsync"]
    as_client = [f"--kubeconfig={cluster.kubeconfig}", "--secure-port=0", "--leader-elect=false"]
    controllers = "--controllers=deployment,replicaset,endpoint,resourcequota"
    with contextlib.ExitStack() as running:
        for command, is_ready in [
            (etcd, accepts(etcd_port)),
            (cluster.api_server(etcd_url), lambda: cluster.kubectl("get", "--raw", "/readyz")),
            ([BINARIES / "kube-controller-manager", *as_client, controllers], lambda: None),
            ([BINARIES / "kube-scheduler", *as_client], lambda: None),
        ]:
            running.enter_context(server(command, is_ready, cwd=cluster.folder))
        room = {"cpu": "8", "memory": "8Gi", "pods": "99"}
        status = {"allocatable": room, "capacity": room, "conditions": [{"type": "Ready", "status": "True"}]}
        cluster.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n1"}, "status": status})
        cluster.kubectl("create", "clusterrole", "reader", "--verb=list", f"--resource={KINDS}")
        cluster.kubectl("create", "clusterrolebinding", "reader", "--clusterrole=reader", "--user=reader")
        yield cluster


def workload(namespace, name, callee):
    labels, metadata = {"app": name}, {"name": name, "namespace": namespace}
    env = [{"name": "PASSWORD", "value": PASSWORD}, {"name": "CALLEE_ADDR", "value": callee and f"{callee}:80"}]
    container = {"name": "server", "image": "shop:1", "ports": [{"containerPort": 8080}], "env": env}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container], "terminationGracePeriodSeconds": 0}}
    deployment = {"selector": {"matchLabels": labels}, "template": template, "strategy": {"type": "Recreate"}}
    service = {"selector": labels, "ports": [{"port": 80, "targetPort": 8080}]}
    return [
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": deployment},
        {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": service},
    ]


def start_shop(cluster, namespace):
    """`web` calls `api`, which calls `db`, and all are ready."""
    cluster.kubectl("create", "namespace", namespace)
    calls = [("web", "api"), ("api", "db"), ("db", None)]
    cluster.create(*(one for name, callee in calls for one in workload(namespace, name, callee)))
    wait_until(lambda: sum("nodeName" in pod["spec"] for pod in cluster.items(namespace, "pods")) == 3)
    for number, pod in enumerate(cluster.items(namespace, "pods"), 1):
        status = {"phase": "Running", "podIP": f"10.1.0.{number}", "conditions": [{"type": "Ready", "status": "True"}]}
        cluster.patch(namespace, f"pod/{pod['metadata']['name']}", {"status": status}, "--subresource=status")
    wait_until(lambda: all(one["status"].get("readyReplicas") for one in cluster.items(namespace, "deployments")))
    wait_until(lambda: all(one.get("subsets") for one in cluster.items(namespace, "endpoints")))


def verified(desk, cluster, namespace, blamed):
    """The artifact from the live server, which must agree with that from kubectl's dump."""
    alert = {"object": "web", "text": "Requests fail", "window": {"start": datetime.now(UTC).isoformat()}}
    case = {"alert": alert, "conclusion": {"object": blamed, "category": "dependency"}}
    (desk.folder / "case.json").write_text(json.dumps(case))
    (desk.folder / "dump").mkdir(exist_ok=True)
    (desk.folder / "dump/kubernetes.json").write_text(cluster.kubectl("-n", namespace, "get", KINDS, "-o", "json"))
    desk.configure({})
    from_dump = desk.json("verify", "case.json", "--data", "dump")
    source = {"type": "kubernetes", "base_url": cluster.url, "ca_file": str(cluster.certificate), "token_env": "TOKEN"}
    desk.configure({"sources": {"cluster": source | {"namespace": namespace}}})
    desk.env.setdefault("TOKEN", "reader")
    live = desk.json("verify", "case.json")
    assert PASSWORD not in json.dumps([live, from_dump])
    assert [live[key] for key in ["relation", "object"]] == [from_dump[key] for key in ["relation", "object"]]
    return live


def has_event(cluster, namespace, reason):
    return lambda: any(event["reason"] == reason for event in cluster.items(namespace, "events"))


def test_a_healthy_shop_blames_nobody_and_a_wrong_token_clears_nobody(desk, cluster):
    start_shop(cluster, "healthy")
    artifact = verified(desk, cluster, "healthy", "api")
    assert (artifact["status"], artifact["candidates"]) == ("insufficient_context", [])
    desk.env["TOKEN"] = "wrong"
    assert "401" in desk.json("verify", "case.json")["questions"][0]["missing"]


def test_a_rollout_that_the_scheduler_cannot_place(desk, cluster):
    start_shop(cluster, "pending")
    cluster.patch("pending", "deployment/db", {"spec": {"template": {"spec": {"nodeSelector": {"disk": "none"}}}}})
    wait_until(has_event(cluster, "pending", "FailedScheduling"))
    artifact = verified(desk, cluster, "pending", "pending/api")
    assert [artifact[key] for key in ["relation", "object", "mechanism"]] == ["overturned", "db", "scheduling"]
    assert "didn't match Pod's node affinity" in json.dumps(artifact["evidence"])
    assert "nodeSelector changed" in json.dumps(artifact["evidence"])


def test_a_quota_that_stops_a_pod_from_being_created(desk, cluster):
    start_shop(cluster, "quota")
    cluster.kubectl("-n", "quota", "create", "quota", "small", "--hard=pods=1")
    wait_until(lambda: cluster.items("quota", "resourcequotas")[0]["status"].get("used"))
    cluster.kubectl("-n", "quota", "delete", "pod", "-l", "app=api")
    wait_until(has_event(cluster, "quota", "FailedCreate"))
    artifact = verified(desk, cluster, "quota", "db")
    assert (artifact["relation"], artifact["object"]) == ("overturned", "api")
    assert "exceeded quota" in json.dumps(artifact["evidence"])


def test_a_service_with_no_endpoints_is_found_on_the_second_page_of_services(desk, cluster):
    start_shop(cluster, "paged")
    external = {"type": "ExternalName", "externalName": "elsewhere.example"}
    names = [{"name": f"a{number}", "namespace": "paged"} for number in range(510)]
    cluster.create(*({"apiVersion": "v1", "kind": "Service", "metadata": one, "spec": external} for one in names))
    cluster.patch("paged", "service/db", {"spec": {"selector": {"app": "bd"}}})
    wait_until(lambda: not all(one.get("subsets") for one in cluster.items("paged", "endpoints")))
    artifact = verified(desk, cluster, "paged", "db")
    assert (artifact["relation"], artifact["mechanism"]) == ("upheld", "configuration")
