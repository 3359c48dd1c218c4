"""The local API server of one run. It starts only for a question that the cache cannot answer."""

import re
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache as memoized
from functools import cached_property
from typing import Any

from krmfn.core import cache, programs
from krmfn.core.progress import Progress, counted, in_parallel, silent
from krmfn.core.results import listed
from krmfn.errors import KrmError
from krmfn.kube.crds import served_versions
from krmfn.kube.kinds import is_custom_group
from krmfn.kube.manifests import Manifest, Object, identity
from krmfn.kube.secrets import MASK
from krmfn.kube.server.creation import UnjudgedError, tried
from krmfn.kube.server.discovery import Discovery, Served, served_by
from krmfn.kube.server.endpoint import Endpoint, install, isolated
from krmfn.kube.server.payloads import STAND_IN
from krmfn.kube.server.process import ASSETS, Programs, ServerError, ServerProcess
from krmfn.kube.server.questions import Answer, Fault, Question
from krmfn.kube.server.requests import Request
from krmfn.kube.server.update import Update
from krmfn.yaml.path import Match

_CACHE = "api-server-1"  # raise the number whenever the same question would get another answer
# These differ in each dry run, and a result must not.
_SET_ON_CREATION = {
    "uid": "00000000-0000-0000-0000-000000000000",
    "creationTimestamp": "2000-01-01T00:00:00Z",
}
_MISSING = (
    f"kube-apiserver and etcd are not on the PATH or in {ASSETS}. To get them, run: krmfn install"
)


class ApiServer(ExitStack):
    """A context manager. Without the programs, or if it is switched off, it answers nothing."""

    def __init__(self, *, is_on: bool = True) -> None:
        super().__init__()
        self._programs = Programs.find() if is_on else None
        self.why_absent = "" if self._programs else _MISSING if is_on else "--no-server is set"
        self.failure = ""
        """Why a server that is installed gives no more answers."""
        self.was_asked = False
        self._lock = threading.RLock()
        self._process: ServerProcess | None = None
        self._isolated: dict[tuple[int, str], tuple[Object, Object]] = {}
        self._installed: dict[str, bool] = {}
        self._discover = memoized(self._discovered)

    @cached_property
    def version(self) -> str:
        """Such as 1.34.3. Empty if there is no server."""
        if not (found := self._programs):
            return ""

        def ask() -> str:
            said = programs.run(found.apiserver, "--version").stdout.decode(errors="replace")
            return version[0] if (version := re.search(r"\d+\.\d+\.\d+", said)) else ""

        try:
            version = programs.cached_version(found.apiserver, ask)
        except KrmError as error:
            version, self.failure = "", error.message
        self.failure = self.failure or ("" if version else "kube-apiserver prints no version")
        return version

    @property
    def chart_apis(self) -> tuple[str, ...] | None:
        """What a chart sees of Kubernetes' own APIs. None if there is no server to ask."""
        return discovery.chart_apis if (discovery := self._discovery()) else None

    def ask(
        self, questions: Sequence[Question], progress: Progress = silent
    ) -> list[Answer | None]:
        """None for an object that the server cannot judge, such as one whose CRD is not known."""
        prepared = [self._prepared(each) if self._programs else None for each in questions]
        requests = {each.key: each for each in prepared if isinstance(each, Request)}
        answers = {key: _load(cache.key_of(self.version, key)) for key in requests}
        due = [each for key, each in requests.items() if answers[key] is None]
        creations, updates = (
            [e for e in due if bool(e.question.old) == has] for has in (False, True)
        )
        doing = "Asking the API server"
        found = [*in_parallel(self._answer, creations, doing, progress)]
        found += map(self._answer, counted(updates, doing, progress))
        answers |= zip((each.key for each in (*creations, *updates)), found, strict=True)
        return [answers[each.key] if isinstance(each, Request) else each for each in prepared]

    def stored(self, manifest: Manifest, namespace: str) -> Object | None:
        """A built-in object with its defaults, from a dry run. None if the server cannot tell."""
        question = Question(manifest, "helm-client-side", namespace)
        request = self._prepared(question) if self._programs else None
        if not isinstance(request, Request):
            return None
        key = cache.key_of(self.version, "stored", request.key)
        if (value := cache.load_data(_CACHE, key)) is None:
            try:
                trial = tried(self._running(), request.endpoint, question.sender, *request.payloads)
            except (ServerError, UnjudgedError):
                return None
            value = trial.response.body if trial.response.is_ok else {}
            value |= {"metadata": _SET_ON_CREATION} if value else {}
            cache.store_data(_CACHE, key, value)
        return value or None

    def _prepared(self, question: Question) -> Request | Answer | None:
        shown, crd = question.new.shown, question.crd
        api_version, name = str(shown.get("apiVersion") or ""), identity(shown)
        version = api_version.rpartition("/")[2]
        is_hidden = any(mark in api_version + name.kind for mark in (MASK, "${", "ENC["))
        if is_hidden or not (api_version and name.kind and name.name):
            return None
        if crd and self.version:
            served = served_versions(crd)
            message = f"the CRD of {name.kind} does not serve {version}; it serves {listed(served)}"
            fault = Fault("api-version-unserved", ("apiVersion",), message)
            crd = self._isolate(crd, version) if version in served else None
            endpoint = Endpoint.of(crd, version) if crd else None
        elif is_custom_group(name.group) or not (discovery := self._discovery()):
            return None
        elif not (endpoint := discovery.endpoint(api_version, name.kind)):
            fault = discovery.why_unserved(api_version, name.kind)
        self.was_asked = True
        if endpoint:
            return Request(question, endpoint, crd)
        is_old = question.old and question.old.shown.get("apiVersion") == api_version
        return Answer(() if is_old else (fault,))

    def _answer(self, request: Request) -> Answer | None:
        *old, new = request.payloads
        question, endpoint = request.question, request.endpoint
        try:
            server = self._running()
            if request.crd and not self._install(server, request.crd):
                return None
            if old:
                answer = Update(server, endpoint, question).answer(old[0], new)
            else:
                answer = Answer(tuple(tried(server, endpoint, question.sender, new).faults))
        except ServerError as error:
            self.failure = error.message
            return None
        except UnjudgedError:
            return None
        faults = list(request.own_faults())
        faults += (f._replace(message=STAND_IN.sub(MASK, f.message)) for f in answer.faults)
        is_partial = answer.is_partial or any(each.unknown for each in request.payloads)
        answer = answer._replace(faults=tuple(faults), is_partial=is_partial)
        cache.store_data(_CACHE, cache.key_of(self.version, request.key), answer)
        return answer

    def _isolate(self, crd: Object, version: str) -> Object:
        key = id(crd), version
        if key not in self._isolated:
            self._isolated[key] = isolated(crd, version), crd  # holding the CRD keeps its ID unique
        return self._isolated[key][0]

    def _install(self, server: ServerProcess, crd: Object) -> bool:
        name = crd["metadata"]["name"]
        if name not in self._installed:  # two threads may both install it, which does no harm
            self._installed[name] = install(server, crd)
        return self._installed[name]

    def _discovery(self) -> Discovery | None:
        with self._lock:
            return self._discover() if self.version else None

    def _discovered(self) -> Discovery | None:
        self.was_asked, key = True, cache.key_of("discovery", self.version)
        if (served := cache.load_data(_CACHE, key)) is None:
            try:
                served = list(served_by(self._running()))
            except ServerError as error:
                self.failure = error.message
                return None
            cache.store_data(_CACHE, key, served)
        return Discovery([Served(*each) for each in served], self.version.rpartition(".")[0])

    def _running(self) -> ServerProcess:
        assert self._programs
        with self._lock:
            if self.failure:
                raise ServerError(self.failure)
            try:
                self._process = self._process or self.enter_context(ServerProcess(self._programs))
            except ServerError as error:
                self.failure = error.message
                raise
            return self._process


def _load(key: str) -> Answer | None:
    if (stored := cache.load_data(_CACHE, key)) is None:
        return None
    faults, *flags, in_pods = stored

    def steps(field: list[Any]) -> tuple[Any, ...]:
        return tuple(Match(*step) if isinstance(step, list) else step for step in field)

    answer = Answer(tuple(Fault(code, steps(at), *rest) for code, at, *rest in faults), *flags)
    return answer._replace(in_pods=None if in_pods is None else tuple(map(steps, in_pods)))
