"""A push service, and the browsers behind it: it checks who signed a message, and decrypts it as a browser would."""

import base64
import json
import re
import secrets
import time
from dataclasses import dataclass, field
from typing import Any

from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from bazaarghost_dagster.demo.double.messages import Request, Response

HOST = "fcm.googleapis.com"
_MOST_BYTES = 4096
_BAD_TOKEN = "permission denied: invalid JWT provided"
_OTHER_KEY = "the VAPID credentials in the authorization header do not correspond to those of the subscription."


@dataclass
class Browser:
    sender_key: str  # the application server's, for which it subscribed
    address: str = field(default_factory=lambda: f"https://{HOST}/fcm/send/{secrets.token_urlsafe(24)}")
    private_key: ec.EllipticCurvePrivateKey = field(default_factory=lambda: ec.generate_private_key(ec.SECP256R1()))
    secret: bytes = field(default_factory=lambda: secrets.token_bytes(16))
    received: list[dict[str, Any]] = field(default_factory=list)
    is_subscribed: bool = True

    @property
    def keys(self) -> dict[str, str]:
        return {"p256dh": _encoded(self._public_key), "auth": _encoded(self.secret)}

    def decrypt(self, body: bytes) -> bytes:
        """By RFC 8291, without the library that encrypted it."""
        salt, sender, record = body[:16], body[21 : 21 + body[20]], body[21 + body[20] :]
        shared = self.private_key.exchange(ec.ECDH(), _point(sender))
        material = HKDF(SHA256(), 32, self.secret, b"WebPush: info\0" + self._public_key + sender).derive(shared)
        key = HKDF(SHA256(), 16, salt, b"Content-Encoding: aes128gcm\0").derive(material)
        nonce = HKDF(SHA256(), 12, salt, b"Content-Encoding: nonce\0").derive(material)
        return AESGCM(key).decrypt(nonce, record, None).rstrip(b"\0").removesuffix(b"\2")

    @property
    def _public_key(self) -> bytes:
        return self.private_key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)


class PushService:
    def __init__(self) -> None:
        self._browsers: dict[str, Browser] = {}
        self.headers: list[dict[str, str]] = []  # of each request

    def subscribe(self, sender_key: str) -> Browser:
        browser = Browser(sender_key)
        self._browsers[browser.address] = browser
        return browser

    def __call__(self, request: Request) -> Response:
        self.headers.append(request.headers)
        if not (browser := self._browsers.get(f"https://{HOST}{request.path}")) or not browser.is_subscribed:
            return Response(410 if browser else 404)
        if reason := _fault_in(request.headers.get("authorization", ""), browser.sender_key):
            return Response(403, reason.encode())
        if len(request.body) > _MOST_BYTES:
            return Response(413)
        if "ttl" not in request.headers or request.headers.get("content-encoding") != "aes128gcm":
            return Response(400)
        try:
            browser.received.append(json.loads(browser.decrypt(request.body)))
        except InvalidTag:
            return Response(400)
        return Response(201)


def _fault_in(authorization: str, key: str) -> str | None:
    """By RFC 8292."""
    if not (found := re.fullmatch(r"vapid t=([\w-]+\.([\w-]+))\.([\w-]+), ?k=([\w-]+)", authorization)):
        return _BAD_TOKEN
    if found[4] != key:
        return _OTHER_KEY
    claims, signature = json.loads(_decoded(found[2])), _decoded(found[3])
    try:
        halves = int.from_bytes(signature[:32]), int.from_bytes(signature[32:])
        _point(_decoded(key)).verify(encode_dss_signature(*halves), found[1].encode(), ec.ECDSA(SHA256()))
    except InvalidSignature:
        return _BAD_TOKEN
    return None if claims["aud"] == f"https://{HOST}" and 0 < claims["exp"] - time.time() <= 86_400 else _BAD_TOKEN


def _point(content: bytes) -> ec.EllipticCurvePublicKey:
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), content)


def _encoded(content: bytes) -> str:
    return base64.urlsafe_b64encode(content).decode().rstrip("=")


def _decoded(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")
