"""Makes a running server's token known again to a hub whose database was restored.

A spawner may return another token from `start`, but the hub would then file it under another note
and drop the OAuth client's scopes. So the token that the hub issued gets the pod's secret instead.
"""

from typing import Any

from jupyterhub import orm
from jupyterhub.utils import compare_token, hash_token

from .handlers import SERVER_TOKEN_NOTE


def is_forgotten(spawner: Any, token: str) -> bool:
    """False for one that was revoked, which is still the secret of the server's OAuth client."""
    if orm.APIToken.find(spawner.user.db, token):
        return False
    client = spawner.orm_spawner.oauth_client
    return bool(client and not compare_token(client.secret, token))


def accept_token(spawner: Any, token: str) -> bool:
    """In place of the one last issued for this server. False if that cannot be done."""
    db, user, client = spawner.user.db, spawner.user.orm_user, spawner.orm_spawner.oauth_client
    note = SERVER_TOKEN_NOTE + spawner.server.base_url
    issued = max((t for t in user.api_tokens if t.note == note), key=lambda t: t.id, default=None)
    known = orm.APIToken.find(db, token)
    if not (issued and client) or (known and known.user is not user):
        return False
    if known and known is not issued:
        db.delete(known)
        db.flush()
    issued.token, client.secret = token, hash_token(token)
    db.commit()
    return True
