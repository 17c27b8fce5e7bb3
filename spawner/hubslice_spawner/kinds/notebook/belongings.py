"""A server's volume claim, secret and service, whose names another hub's namesake may share."""

from datetime import UTC
from typing import Any

from hubslice_config.periods import seconds

from ...cluster.pod_watches import Json
from ...cluster.watch import ApiRefused
from .forgotten import SparingSpawner
from .refusals import PASSING, StartError, out_of_reach

# Either may change alone: the first when a hub moves, the second when its database is reset.
HUB, INSTALLATION = "hubslice/hub", "hubslice/installation"
_CLAIM = "persistentvolumeclaim"


class StampingSpawner(SparingSpawner):
    _pvc_exists: bool

    async def refuse_others_belongings(self, pod: Any) -> None:
        """Before the pod is created that would use them."""
        volumes = self.api.api_client.sanitize_for_serialization(pod.spec.volumes)
        if self.pvc_name in _claims_in(volumes):
            try:
                await self._refuse_others(_CLAIM, self.pvc_name)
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
        pod_api = (await self.hubslice.pod_parts()).pod_api
        claim = await pod_api.metadata_of(_CLAIM, self.namespace, pvc_name)
        if claim is None:
            return True
        await self._start_watching_pods()
        if why := self._why_to_keep(claim):
            self.log.warning("HubSlice keeps the volume claim %s, since %s.", pvc_name, why)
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
        notes = found.get("annotations", {})
        if HUB in notes:
            is_ours = notes.get(INSTALLATION) == parts.recorder.installation
            is_others = not is_ours and notes[HUB] != self.hub_address
        elif kind == _CLAIM:
            is_others = not self._has_used(name) and self._other_hub_mounts(name)
        else:
            owners = (f"{self.namespace}/{it['name']}" for it in found.get("ownerReferences", ()))
            is_others = any(map(self.is_other_hubs, owners))
        if is_others:
            what = "volume" if kind == _CLAIM else kind
            raise StartError(409, f"The {what} {name} belongs to another hub. Tell an admin.")

    def _why_to_keep(self, claim: Json) -> str:
        """Any doubt is enough. Our installation's id is no proof, since a database is copied."""
        name, maker = claim["name"], claim.get("annotations", {}).get(HUB)
        if self._other_hub_mounts(name):
            return "another hub's server uses it"
        if maker:
            return "" if maker == self.hub_address else f"the hub at {maker} made it"
        if not self._has_used(name):
            return "it has no stamp, and this hub has never used it"
        joined = self.user.created
        made_at = seconds(claim["creationTimestamp"])
        is_older = joined and made_at < int(joined.replace(tzinfo=UTC).timestamp())
        return "it has no stamp, and is older than its user" if is_older else ""

    def _has_used(self, claim: str) -> bool:
        """KubeSpawner saves the name of a claim that it has ensured, since its version 7."""
        states = self.saved_states()
        own = states.get(self.name)
        if own and "kubespawner_version" not in own:
            return True
        return any(state.get("pvc_name") == claim for state in states.values())

    def _other_hub_mounts(self, claim: str) -> bool:
        pods = self.pod_reflector.pods if self.pod_reflector else {}
        return any(
            pod["metadata"]["namespace"] == self.namespace and self.is_other_hubs(key)
            for key, pod in pods.items()
            if claim in _claims_in(pod["spec"].get("volumes"))
        )


def _claims_in(volumes: list[Json] | None) -> list[str]:
    return [(it.get("persistentVolumeClaim") or {}).get("claimName", "") for it in volumes or ()]
