"""A running pod that the hub has no record of, as after its database was restored.

It may hold work. A start that finds one under its name takes it back, or asks its owner.
"""

from collections.abc import Awaitable
from typing import Any

from ...cluster.pod_watches import Json
from ...cluster.workload_pod import WorkloadPod, hub_address_of, stamp_on, token_of
from ...hub.people import has_account, person_of
from ...hub.server_tokens import accept_token, is_forgotten
from ...hub.servers import NAME_IN_USE
from .context import PodParts
from .refusals import REPLACE, RESUME, StartError, ask_about_pod
from .watching import WatchingSpawner

_ANSWER_SECONDS = 5


class TakenBack(Exception):
    """Leaves KubeSpawner's start, which would go on to make a pod."""

    def __init__(self, url: str) -> None:
        self.url = url


class SparingSpawner(WatchingSpawner):
    _has_claim = True
    """To the pod under its name. False from the beginning of a start until that has succeeded."""
    _own_runs: frozenset[str] = frozenset()

    def clear_state(self) -> None:
        self._has_claim, self._own_runs = False, frozenset()
        super().clear_state()

    def claim_run(self, run_id: str) -> None:
        """Its pod is about to be created."""
        self._own_runs |= {run_id}

    def forgotten_pod(self, parts: PodParts) -> Json | None:
        """The pod under this server's name, if that may hold work which nobody has given up."""
        pod = self.follow_pods(parts.pods).pods.get(self.pod_key)
        if self._has_claim or pod is None or pod["status"].get("phase") != "Running":
            return None
        own, stamp = parts.pods.by_key.get(self.pod_key), stamp_on(pod)
        if self.meets_other_hubs_pod() or (stamp and stamp.run in self._own_runs):
            return None
        if own and parts.recorder.is_stopped(own.stamp.run):
            return None
        is_ending = "deletionTimestamp" in pod["metadata"]
        return None if is_ending and not (own and parts.stopper.lacks_kubelet(own)) else pod

    def has_claim_to(self, pod: WorkloadPod) -> bool:
        return self._has_claim or pod.stamp.run in self._own_runs

    def may_replace(self, pod: Json) -> bool:
        """The option names one pod, since the hub saves options and uses them again."""
        return self.user_options.get(REPLACE) == _mark_of(pod)

    def options_from_query(self, query_data: dict[str, list[str]]) -> Any:
        """The links of a refusal carry just the answer, and repeat the start that was refused."""
        # JupyterHub 6 takes the prefix off, and 5 does not.
        given = {name.removeprefix("opt-"): values[0] for name, values in query_data.items()}
        answer = {name: given[name] for name in (REPLACE, RESUME) if name in given}
        if not answer:
            return super().options_from_query(query_data)
        return {k: v for k, v in self.saved_options.items() if k not in (REPLACE, RESUME)} | answer

    def refuse_over_forgotten_pod(self, parts: PodParts) -> None:
        if pod := self.forgotten_pod(parts):
            self._refuse_if_anothers(parts, pod)
            if not self.may_replace(pod):
                raise self._ask(pod, "The hub cannot connect you to it again.")

    async def take_back_forgotten_pod(self, parts: PodParts) -> None:
        """Raises TakenBack if it has, and StartError to ask. Returns if a pod is to be made."""
        pod = self.forgotten_pod(parts)
        own = self._owners_pod(parts, pod) if pod else None
        if pod is None or own is None or self.may_replace(pod):
            return self.refuse_over_forgotten_pod(parts)
        url, token, template = self._get_pod_url(pod), token_of(pod), own.stamp.template
        if not await self.answers(_ANSWER_SECONDS, url):
            raise self._ask(pod, "It does not answer now, so you may want to try again later.")
        choices = parts.recorder.choices_of(own)
        is_as_asked = template == self.loaded_profile and choices in (None, self.loaded_choices)
        if not (is_as_asked or self.user_options.get(RESUME) == _mark_of(pod)):
            raise self._ask(pod, "It was started with other choices than these.", can_resume=True)
        if not accept_token(self, token):
            return self.refuse_over_forgotten_pod(parts)
        choices = choices or ({"profile": template} if template else {})
        await parts.recorder.reclaim(own, choices)
        if not is_as_asked:
            self.save_options(choices | ({"team": own.stamp.team} if own.stamp.team else {}))

        async def claim_once_up(answer: Awaitable[Any]) -> Any:
            self.api_token = token  # for the hub to revoke when the server stops
            response = await answer
            self._has_claim = True
            return response

        self.wrap_next_wait(claim_once_up)
        self.log.warning("HubSlice gives pod %s back to %s", own.key, self.user.name)
        self.start_progress.say("Your server was still running. Connecting you to it.", 90)
        raise TakenBack(url)

    async def get_url(self) -> str:
        """Asked as the hub starts. A restored hub may know the server, but by an earlier pod."""
        url, parts = await super().get_url(), await self.hubslice.pod_parts()
        pod = self.follow_pods(parts.pods).pods.get(self.pod_key)
        if pod and self._owners_pod(parts, pod) and is_forgotten(self, token_of(pod)):
            accept_token(self, token_of(pod))
        own, followed = parts.pods.by_key.get(self.pod_key), self.follow_pods(parts.pods)

        def is_on_lost_node() -> bool:  # those have rules of their own
            return bool(
                own and own.stamp.run in parts.pods.by_run and parts.stopper.lacks_kubelet(own)
            )

        self.judge_silence(is_on_lost_node, is_gone=lambda: self.pod_key not in followed.pods)
        return url

    def _owners_pod(self, parts: PodParts, pod: Json) -> WorkloadPod | None:
        """Only one that this very account started. A name may have passed to another."""
        own, whose = parts.pods.by_key.get(self.pod_key), person_of(self.user)
        if own is None or hub_address_of(pod) != self.hub_address or not token_of(pod):
            return None
        starter = (stamp_on(pod) or own.stamp).account  # after a reset, a namesake is charged
        is_same = (starter, own.user, own.name) == (whose.account, whose.name, self.name)
        return own if is_same else None

    def _refuse_if_anothers(self, parts: PodParts, pod: Json) -> None:
        """Such as that of a user who had this name, and was renamed."""
        own = parts.pods.by_key.get(self.pod_key)
        stamp = own.stamp if own else stamp_on(pod)
        is_others = stamp and stamp.account != person_of(self.user).account
        if stamp and is_others and has_account(self.user.db, stamp.account):
            raise StartError(409, NAME_IN_USE)

    def _ask(self, pod: Json, why: str, can_resume: bool = False) -> StartError:
        page = f"{self.hub.base_url}spawn/{self.user.escaped_name}"
        return ask_about_pod(why, page, self.name, _mark_of(pod), can_resume)


def _mark_of(pod: Json) -> str:
    return str(pod["metadata"]["uid"][:8])
