"""A server's volume claim, secret and service, whose names another hub's namesake may share."""

from datetime import UTC
from typing import Any

from hubslice_config.periods import seconds

from ...cluster.pod_watches import Json
from ...cluster.watch import ApiRefused
from ...hub.people import person_of
from ...workloads.kept_claims import CLAIM
from .context import PodParts
from .forgotten import SparingSpawner
from .refusals import PASSING, StartError, out_of_reach

# Either may change alone: the first when a hub moves, the second when its database is reset.
HUB, INSTALLATION = "hubslice/hub", "hubslice/installation"


class StampingSpawner(SparingSpawner):
    _pvc_exists: bool

    async def refuse_others_belongings(self, pod: Any) -> None:
        """Before the pod is created that would use them."""
        volumes = self.api.api_client.sanitize_for_serialization(pod.spec.volumes)
        if self.pvc_name in _claims_in(volumes):
            try:
                await self._refuse_others(CLAIM, self.pvc_name)
            except StartError:
                self._pvc_exists = self._has_used(self.pvc_name)  # or the try would count as a use
                raise
        if self.internal_ssl:
            await self._refuse_others("secret", self.secret_name)

    async def _make_create_pvc_request(self, pvc: Any, request_timeout: int) -> bool:
        await self._stamp(pvc)
        return bool(await super()._make_create_pvc_request(pvc, request_timeout))

    async def _make_create_resource_request(self, kind: str, manifest: Any) -> bool:
        await self._stamp(manifest)
        return bool(await super()._make_create_resource_request(kind, manifest))

    async def _ensure_not_exists(self, kind: str, name: str) -> bool:
        await self._refuse_others(kind, name)
        return bool(await super()._ensure_not_exists(kind, name))

    async def _make_delete_pvc_request(self, pvc_name: str, request_timeout: int) -> bool:
        parts = await self.hubslice.pod_parts()
        claim = await parts.pod_api.metadata_of(CLAIM, self.namespace, pvc_name)
        if claim is None:
            return True
        await self._start_watching_pods()
        if why := await self._doubt_about(parts, claim):
            self.log.warning("HubSlice keeps the volume claim %s, since %s.", pvc_name, why)
            if not self._is_stamped_by_other(parts, claim.get("annotations", {})):
                await parts.kept_claims.keep(claim, person_of(self.user).account)
            return True
        return bool(await super()._make_delete_pvc_request(pvc_name, request_timeout))

    async def _stamp(self, manifest: Any) -> None:
        installation = (await self.hubslice.pod_parts()).recorder.installation
        stamp = {HUB: self.hub_address, INSTALLATION: installation}
        manifest.metadata.annotations = (manifest.metadata.annotations or {}) | stamp

    async def _refuse_others(self, kind: str, name: str) -> None:
        parts = await self.hubslice.pod_parts()
        try:
            found = await parts.pod_api.metadata_of(kind, self.namespace, name)
        except ApiRefused as error:
            if error.status in PASSING or error.status >= 500:
                raise out_of_reach() from None
            return  # a hub that only mounts claims may have no right to read them
        if found is None:
            return
        notes, is_new = found.get("annotations", {}), kind == CLAIM and not self._has_used(name)
        if kind == CLAIM and parts.kept_claims.is_kept_from(found, person_of(self.user).account):
            raise StartError(409, f"The volume {name} was an earlier user's. Tell an admin.")
        if HUB in notes:
            is_rivals = is_new and _is_of_rival_database(parts, found)
            is_others = is_rivals or self._is_stamped_by_other(parts, notes)
        elif kind == CLAIM:
            is_others = is_new and self._other_hub_mounts(name)
        else:
            owners = (f"{self.namespace}/{it['name']}" for it in found.get("ownerReferences", ()))
            is_others = any(map(self.is_other_hubs, owners))
        if is_others:
            what = "volume" if kind == CLAIM else kind
            raise StartError(409, f"The {what} {name} belongs to another hub. Tell an admin.")

    def _is_stamped_by_other(self, parts: PodParts, notes: Json) -> bool:
        """Beyond doubt: with another address, and another database."""
        is_elsewhere = notes.get(HUB, self.hub_address) != self.hub_address
        return is_elsewhere and notes.get(INSTALLATION) != parts.recorder.installation

    async def _doubt_about(self, parts: PodParts, claim: Json) -> str:
        """Why it may be another hub's. Our installation's id is no proof: databases are copied."""
        name, notes = claim["name"], claim.get("annotations", {})
        if self._other_hub_mounts(name):
            return "another hub's server uses it"
        if notes.get(HUB, self.hub_address) != self.hub_address:
            return f"the hub at {notes[HUB]} made it"
        if _is_of_rival_database(parts, claim):
            return "a hub with another database made it, while this hub had its present one"
        if HUB in notes and not _has_other_database(parts, claim):
            return ""
        if not self._has_used(name):
            return "it lacks this hub's stamp, and this hub has no record of using it"
        if HUB not in notes and self._predates_user(claim) and await self._sees_other_hub(parts):
            return "it has no stamp, is older than its user, and another hub uses this namespace"
        return ""

    def _predates_user(self, claim: Json) -> bool:
        joined, made_at = self.user.created, seconds(claim["creationTimestamp"])
        return bool(joined and made_at < int(joined.replace(tzinfo=UTC).timestamp()))

    async def _sees_other_hub(self, parts: PodParts) -> bool:
        if self._other_hubs_pods():
            return True
        stamps = await parts.pod_api.claim_annotations(self.namespace)
        return any(self._is_stamped_by_other(parts, notes) for notes in stamps)

    def _has_used(self, claim: str) -> bool:
        """KubeSpawner saves the name of a claim that it has ensured, since its version 7."""
        states = self.saved_states()
        own = states.get(self.name)
        if own and "kubespawner_version" not in own:
            return True
        return any(state.get("pvc_name") == claim for state in states.values())

    def _other_hub_mounts(self, claim: str) -> bool:
        return any(claim in _claims_in(it["spec"].get("volumes")) for it in self._other_hubs_pods())

    def _other_hubs_pods(self) -> list[Json]:
        pods = self.pod_reflector.pods if self.pod_reflector else {}
        return [
            pod
            for key, pod in pods.items()
            if pod["metadata"]["namespace"] == self.namespace and self.is_other_hubs(key)
        ]


def _has_other_database(parts: PodParts, found: Json) -> bool:
    return found.get("annotations", {}).get(INSTALLATION) not in (None, parts.recorder.installation)


def _is_of_rival_database(parts: PodParts, found: Json) -> bool:
    """Whatever address it bears. What we made before a reset is older than our database."""
    is_newer = seconds(found["creationTimestamp"]) > parts.recorder.installed_at
    return is_newer and _has_other_database(parts, found)


def _claims_in(volumes: list[Json] | None) -> list[str]:
    return [(it.get("persistentVolumeClaim") or {}).get("claimName", "") for it in volumes or ()]
