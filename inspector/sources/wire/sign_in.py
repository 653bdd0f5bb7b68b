"""OAuth through the SDK. Tokens rest encrypted, under a key that only the system keyring holds."""

import asyncio
import hashlib
import secrets
import shutil
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from functools import partial
from pathlib import Path

import httpx2
from filelock import FileLock
from mcp.client import oauth

from inspector.model.replies import Failure, FailureKind
from inspector.model.target import ServerTarget
from inspector.sources.wire.http_failures import causes
from inspector.sources.wire.ledger import Ledger
from inspector.sources.wire.monitor import ConnectionFailed
from inspector.store import vault
from inspector.store.files import data_folder, data_path

_KEY_NAME = "sign-in key"
_in_memory: dict[Path, oauth.OAuthStore] = {}


def _account(target: ServerTarget) -> Path:
    """Each saved server has its own sign-in, so two can be two identities on one URL."""
    name = target.saved_id or hashlib.sha256(ascii((target.url, target.name)).encode()).hexdigest()[:32]
    return data_path() / "sign-in" / name


def _has_signed_in(target: ServerTarget) -> bool:
    return _account(target) in _in_memory or _account(target).exists()


def _lasting_key() -> str | None:
    """`None` if there is no keyring. A key is made only when the keyring has said that it holds none."""
    with FileLock(data_folder() / "sign-in.lock"):  # or two first sign-ins would each make one
        key = vault.recall(_KEY_NAME)
        if key is None:
            key = secrets.token_hex(32)
            vault.keep(_KEY_NAME, key)
    if vault.is_lasting(_KEY_NAME):
        return key
    return None


def _store(target: ServerTarget, tell: Callable[[str], None]) -> oauth.OAuthStore:
    """Raises `KeyringUnusable` if there are tokens that the keyring will not open."""
    account = _account(target)
    if account in _in_memory:
        return _in_memory[account]
    try:
        if key := _lasting_key():
            return oauth.FileOAuthStore(account, encryption_key=key)
        tell(vault.NO_KEYRING)
    except vault.KeyringUnusable as error:
        if account.exists():
            raise
        tell(f"{error} This sign-in is kept only until Skills Inspector closes.")
    return _in_memory.setdefault(account, oauth.InMemoryOAuthStore())


class SignIn(httpx2.Auth):
    """Leaves the keyring alone until a server asks who is calling."""

    def __init__(
        self, target: ServerTarget, ledger: Ledger, make_client: Callable[[], httpx2.AsyncClient]
    ) -> None:
        self._target = target
        self._ledger = ledger
        self._make_client = make_client
        self._needed = _has_signed_in(target) or target.oauth.client_credentials
        self._auth: oauth.UserAuth | None = None
        self._preparing = asyncio.Lock()

    async def async_auth_flow(
        self, request: httpx2.Request
    ) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        if not self._needed:
            response = yield request
            if response.status_code != 401:
                return
            self._needed = True
        async with self._preparing:
            self._auth = self._auth or await self._prepare()
        async with aclosing(self._auth.async_auth_flow(request)) as flow:
            outgoing = await anext(flow)
            while True:
                self._ledger.signed_in |= "authorization" in outgoing.headers
                try:
                    outgoing = await flow.asend((yield outgoing))
                except StopAsyncIteration:
                    return

    async def _prepare(self) -> oauth.UserAuth:
        given, monitor = self._target.oauth, self._ledger.monitor
        store: oauth.OAuthStore = oauth.InMemoryOAuthStore()
        if not given.client_credentials:
            store = await asyncio.to_thread(_store, self._target, monitor.tell)

        client = None
        if given.client_id:
            issuer = given.issuer
            if issuer is None:
                issuer = (await self._user_auth(store).discover()).authorization_server.issuer
                if given.client_secret:
                    # Otherwise any server could collect the secret by naming an issuer of its own.
                    raise oauth.OAuthError(
                        f"A client secret goes only to an issuer that you name. The server names {issuer};"
                        " if that is where the client is registered, give it as the issuer (--issuer)"
                    )
            client = oauth.RegisteredClient(
                issuer=issuer, client_id=given.client_id, client_secret=given.client_secret
            )
        try:
            settings = oauth.ServerSettings(
                client=client,
                scopes=given.scope.split() if given.scope else [] if given.client_credentials else None,
                grant=oauth.client_credentials if given.client_credentials else None,
            )
        except ValueError as error:
            raise oauth.OAuthError(str(error)) from error
        return self._user_auth(store, settings)

    def _user_auth(
        self, store: oauth.OAuthStore, settings: oauth.ServerSettings | None = None
    ) -> oauth.UserAuth:
        open_browser = self._ledger.monitor.open_browser

        async def open_url(url: str) -> None:
            assert open_browser
            open_browser(url)

        url = self._target.url or ""
        return oauth.OAuthApp(
            "Skills Inspector",
            store=store,
            authorization_handler=partial(oauth.authorize_in_browser, open_url=open_url)
            if open_browser
            else None,
            server_settings={url: settings} if settings else None,
            http_client_factory=self._make_client,
        ).auth(url, user_id="local")

    async def sign_out(self) -> bool:
        """Revoke and delete the tokens. Gives whether there were any."""
        if not _has_signed_in(self._target):
            return False
        auth = self._user_auth(await asyncio.to_thread(_store, self._target, lambda _: None))
        had_tokens = True
        with suppress(oauth.OAuthError, ConnectionFailed):  # they are deleted even if they cannot be revoked
            had_tokens = await auth.get_tokens() is not None
            await auth.delete_tokens()
        _in_memory.pop(_account(self._target), None)
        shutil.rmtree(_account(self._target), ignore_errors=True)
        return had_tokens


def failure_of_sign_in(error: BaseException) -> Failure | None:
    for each in causes(error):
        if isinstance(each, vault.KeyringUnusable):
            return Failure(
                FailureKind.UNAUTHORIZED, "The saved sign-in cannot be opened.", next_step=str(each)
            )
    cause = next((cause for cause in causes(error) if isinstance(cause, oauth.OAuthError)), None)
    if cause is None:
        return None
    message = f"The server answered HTTP 401, and signing in failed: {cause}."
    advice = "Try again, or give a token with the header `Authorization: Bearer …`."
    if isinstance(cause, oauth.PreRegistrationRequiredError):
        message = f"The authorization server {cause.issuer} does not register clients by itself."
        advice = f"Register one with the redirect URI {cause.redirect_uri}, and give its id (--client-id)."
    elif isinstance(cause, oauth.AuthorizationRequiredError) and cause.reason != "token_rejected":
        status = cause.response.status_code if cause.response else 401
        message = f"The server answered HTTP {status}: it needs a sign-in."
        advice = (
            "Sign in once from a terminal or the window. In CI, give a token with the header"
            " `Authorization: Bearer …`, or use --client-credentials."
        )
    return Failure(FailureKind.UNAUTHORIZED, message, evidence=cause.description or "", next_step=advice)
