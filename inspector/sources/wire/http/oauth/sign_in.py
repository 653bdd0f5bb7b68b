"""OAuth through the SDK. Tokens are stored encrypted, with a key that is kept only in the system keyring."""

import asyncio
import secrets
import shutil
from collections.abc import Awaitable, Callable, Mapping
from contextlib import aclosing, suppress
from dataclasses import replace

import aiohttp
import httpx2
from filelock import FileLock
from mcp.client import oauth

from inspector.config.servers import keyring_store
from inspector.model.evidence.replies import Attempt, Failure, FailureKind, Step
from inspector.model.secrets.detect import masked_url, utf8
from inspector.model.settings.target import OAuth, ServerTarget
from inspector.sources.wire.call import Call
from inspector.sources.wire.http.failures import causes
from inspector.sources.wire.http.oauth import redirect, token_location
from inspector.sources.wire.http.sdk_transport import TargetTransport
from inspector.sources.wire.recorder import Recorder
from inspector.sources.wire.transport import ConnectionFailed
from inspector.store.files import data_folder

_KEY_NAME = "sign-in key"
_MISMATCHES = ("resource_mismatch", "issuer_mismatch")


def _persistent_key() -> str | None:
    """Return the encryption key, or `None` without a keyring. Create one only if the keyring has none."""
    with FileLock(data_folder() / "sign-in.lock"):  # or two first sign-ins would each create a key
        key = keyring_store.load(_KEY_NAME)
        if key is None:
            key = secrets.token_hex(32)
            keyring_store.save(_KEY_NAME, key)
    if keyring_store.is_persistent(_KEY_NAME):
        return key
    return None


def _store(target: ServerTarget, notify: Callable[[str], None]) -> oauth.OAuthStore:
    """Return the token store. Raises `KeyringUnusable` if saved tokens exist but their key is unavailable."""
    account = token_location.folder_of(target)
    if account in token_location.in_memory:
        return token_location.in_memory[account]
    try:
        if key := _persistent_key():
            return oauth.FileOAuthStore(account, encryption_key=key)
        notify(keyring_store.NO_KEYRING)
    except keyring_store.KeyringUnusable as error:
        if account.exists():
            raise
        notify(f"{error} This sign-in lasts only until Skills Inspector closes.")
    return token_location.in_memory.setdefault(account, oauth.InMemoryOAuthStore())


class SignIn:
    def __init__(self, target: ServerTarget, recorder: Recorder) -> None:
        self._target = target
        self._recorder = recorder
        self._auth: oauth.UserAuth | None = None
        self._preparing = asyncio.Lock()
        self._metadata_requests: dict[str, Attempt] = {}  # by URL
        self._has_discovered = False
        self._was_accepted = False
        self._discovery_error: Exception | None = None

    async def auth(self) -> oauth.UserAuth:
        async with self._preparing:
            self._auth = self._auth or await self._prepare()
        return self._auth

    async def send(
        self,
        verb: str,
        headers: Mapping[str, str],
        call: Call,
        send_with: Callable[[Mapping[str, str]], Awaitable[aiohttp.ClientResponse]],
    ) -> aiohttp.ClientResponse:
        """Send a request with a token. If that is rejected, retry while the SDK can get a new token."""
        try:
            call.stop_clock()
            auth = await self.auth()
            # We do the sending. The SDK sees only copies of the request and of each response, without bodies.
            raw_headers = [(utf8(name), utf8(value)) for name, value in headers.items()]
            outline = httpx2.Request(verb, self._target.url or "", headers=raw_headers)
            async with aclosing(auth.async_auth_flow(outline)) as flow:
                outline = await anext(flow)
                while True:
                    call.restart_clock()
                    response = await send_with(self._credentials_in(outline))
                    if response.status not in (401, 403):
                        self._was_accepted = True
                        return response
                    if self._was_accepted and self._recorder.monitor.expects_refusals:
                        return response
                    call.stop_clock()
                    try:
                        outline = await flow.asend(
                            httpx2.Response(response.status, headers=response.raw_headers, request=outline)
                        )
                    except StopAsyncIteration:
                        call.restart_clock()
                        return response
                    except BaseException:
                        response.close()
                        raise
                    response.close()
        except (oauth.OAuthError, keyring_store.KeyringUnusable) as error:
            raise ConnectionFailed(await self._failure_with_discovery(error)) from error

    async def _failure_with_discovery(
        self, error: oauth.OAuthError | keyring_store.KeyringUnusable
    ) -> Failure:
        discovery_error: Exception | None = error
        if isinstance(error, oauth.AuthorizationRequiredError):
            discovery_error = await self._discover()
        for cause in causes(discovery_error):
            if isinstance(cause, ConnectionFailed):  # a proxy or CA setting; the SDK wraps our exception
                return cause.failure
        attempts = list(self._metadata_requests.values())
        if isinstance(discovery_error, oauth.OAuthError) and discovery_error.reason in _MISMATCHES:
            mismatch = Failure(FailureKind.MALFORMED, str(discovery_error), data=discovery_error.reason)
            attempts.append(Attempt(Step.OAUTH_DISCOVERY, mismatch))
        failure = replace(_failure_of(error), attempts=tuple(attempts))
        has_no_metadata = bool(attempts) and all(attempt.failure for attempt in attempts)
        if has_no_metadata and isinstance(error, oauth.PreRegistrationRequiredError):
            # The SDK has guessed that the server is its own authorization server.
            return replace(
                failure, message="The server answered HTTP 401, and names no authorization server."
            )
        return failure

    async def _discover(self) -> Exception | None:
        """Fetch the OAuth metadata, which the SDK skips if there is no browser. Return the error, if any."""
        assert self._auth
        async with self._preparing:
            if not self._has_discovered:
                try:
                    async with asyncio.timeout(self._target.timeout):
                        await self._auth.discover()
                except (oauth.OAuthError, TimeoutError) as error:
                    self._discovery_error = error
                self._has_discovered = True
        return self._discovery_error

    async def _note_metadata(self, response: httpx2.Response) -> None:
        """Record the outcome of a metadata request. These are the SDK's only GET requests."""
        if response.request.method != "GET":
            return
        url = self._recorder.secrets.mask(masked_url(str(response.request.url)))
        status = response.status_code
        failure = None
        if not response.is_success:
            failure = Failure(FailureKind.HTTP, f"HTTP {status}", http_status=status)
        elif "html" in response.headers.get("content-type", ""):
            failure = Failure(FailureKind.MALFORMED, "an HTML page", http_status=status)
        self._metadata_requests[url] = Attempt(Step.OAUTH_METADATA, failure, url)

    def _credentials_in(self, outline: httpx2.Request) -> dict[str, str]:
        credential = outline.headers.get("authorization")
        if credential is None:
            return {}
        self._recorder.secrets.add(credential.partition(" ")[2])
        self._recorder.signed_in = True
        return {"Authorization": credential}

    def _make_client(self) -> httpx2.AsyncClient:
        """Return a client for the SDK, with the target's network settings but not its credentials."""
        return httpx2.AsyncClient(
            transport=TargetTransport(self._target),
            trust_env=False,
            event_hooks={"response": [self._note_metadata]},
        )

    async def _prepare(self) -> oauth.UserAuth:
        options = self._target.oauth
        store: oauth.OAuthStore = oauth.InMemoryOAuthStore()
        if not options.client_credentials:
            store = await asyncio.to_thread(_store, self._target, self._recorder.monitor.notify)

        client = None
        if options.client_id:
            issuer = options.issuer
            if issuer is None:
                issuer = (await self._user_auth(store).discover()).authorization_server.issuer
                if options.client_secret:
                    # Otherwise any server could collect the secret by naming an issuer of its own.
                    message = (
                        f"A client secret is sent only to an issuer that you set. The server names {issuer}."
                    )
                    advice = "If that is where the client is registered, give it as the issuer (--issuer)."
                    raise ConnectionFailed(Failure(FailureKind.UNAUTHORIZED, message, next_step=advice))
            client = oauth.RegisteredClient(
                issuer=issuer, client_id=options.client_id, client_secret=options.client_secret
            )
        scopes = None
        if options.scope or options.client_credentials:
            scopes = (options.scope or "").split()
        grant = None
        if options.client_credentials:
            grant = oauth.client_credentials
        return self._user_auth(store, client=client, scopes=scopes, grant=grant)

    def _user_auth(
        self,
        store: oauth.OAuthStore,
        *,
        client: oauth.RegisteredClient | None = None,
        scopes: list[str] | None = None,
        grant: oauth.Grant | None = None,
    ) -> oauth.UserAuth:
        options = self._target.oauth
        url = self._target.url or ""
        handler = None
        if self._recorder.monitor.open_browser:
            handler = self._authorize_in_browser
        try:
            settings = oauth.ServerSettings(
                client=client,
                scopes=scopes,
                grant=grant,
                resource=options.resource,
                redirect_uri=options.redirect_uri,
                allow_fixed_redirect_uri=bool(options.redirect_uri),
            )
            app = oauth.OAuthApp(
                "Skills Inspector",
                store=store,
                authorization_handler=handler,
                client_metadata_url=options.client_metadata_url,
                server_settings={url: settings},
                http_client_factory=self._make_client,
            )
        except ValueError as error:
            raise oauth.OAuthError(str(error)) from error
        return app.auth(url, user_id="local")

    async def _authorize_in_browser(self, auth: oauth.UserAuth, challenge: oauth.Challenge | None) -> None:
        options = self._target.oauth
        open_browser = self._recorder.monitor.open_browser
        assert open_browser

        async def open_url(url: str) -> None:
            open_browser(url)

        if options.client_metadata_url:
            await self._warn_if_document_is_ignored(auth)
        async with self._recorder.monitor.browser_lock:
            if options.redirect_uri:
                await redirect.authorize(auth, challenge, options.redirect_uri, open_browser)
            else:
                await oauth.authorize_in_browser(auth, challenge, open_url=open_url)

    async def _warn_if_document_is_ignored(self, auth: oauth.UserAuth) -> None:
        with suppress(oauth.OAuthError):  # the sign-in itself will say what is wrong
            server = (await auth.discover()).authorization_server
            obstacle = _why_document_is_ignored(server, self._target.oauth)
            if obstacle:
                self._recorder.monitor.notify(f"The client metadata document is not used: {obstacle}.")

    async def sign_out(self) -> bool:
        """Revoke and delete the tokens. Return whether there were any."""
        auth = self._user_auth(await asyncio.to_thread(_store, self._target, lambda _: None))
        had_tokens = True
        with suppress(oauth.OAuthError, ConnectionFailed):  # tokens are deleted even if revoking fails
            had_tokens = await auth.get_tokens() is not None
            await auth.delete_tokens()
        token_location.in_memory.pop(token_location.folder_of(self._target), None)
        shutil.rmtree(token_location.folder_of(self._target), ignore_errors=True)
        return had_tokens


def _why_document_is_ignored(server: oauth.AuthorizationServerMetadata, options: OAuth) -> str | None:
    """Return why the SDK will silently ignore the client metadata document, and register a client."""
    if not server.client_id_metadata_document_supported:
        return "the authorization server does not declare `client_id_metadata_document_supported`"
    if not server.authorization_response_iss_parameter_supported and not options.redirect_uri:
        return (
            "the authorization server does not declare that it sends `iss` (RFC 9207)."
            " If you trust this server, give a redirect URI that the document lists (--redirect-uri)"
        )
    methods = server.token_endpoint_auth_methods_supported
    if methods and "none" not in methods and server.registration_endpoint:
        return "the authorization server's token endpoint requires a client secret"
    return None


def _failure_of(cause: oauth.OAuthError | keyring_store.KeyringUnusable) -> Failure:
    for each in causes(cause):
        if isinstance(each, keyring_store.KeyringUnusable):
            return Failure(
                FailureKind.UNAUTHORIZED, "The saved sign-in cannot be opened.", next_step=str(each)
            )
        if isinstance(each, redirect.CannotListen):
            return Failure(
                FailureKind.UNAUTHORIZED,
                f"The server needs a sign-in. {each}.",
                next_step="Close the program that uses the port, such as another client that is signing in,"
                " or give another redirect URI (--redirect-uri).",
            )
    assert isinstance(cause, oauth.OAuthError)
    message = f"The server answered HTTP 401, and signing in failed: {cause}."
    advice = "Sign in again, or pass a token in a header (--header 'Authorization: Bearer …')."
    if isinstance(cause, oauth.PreRegistrationRequiredError):
        message = f"The authorization server {cause.issuer} does not offer dynamic client registration."
        advice = f"Register a client with redirect URI {cause.redirect_uri}, and give its id (--client-id)."
    elif isinstance(cause, oauth.AuthorizationRequiredError) and cause.reason != "token_rejected":
        status = cause.response.status_code if cause.response else 401
        message = f"The server answered HTTP {status}: it needs a sign-in."
        advice = (
            "Sign in once from a terminal or the window. In CI, give a token with the header"
            " `Authorization: Bearer …`, or use client credentials (--client-credentials)."
        )
    return Failure(FailureKind.UNAUTHORIZED, message, evidence=cause.description or "", next_step=advice)
