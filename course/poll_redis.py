"""A store that several processes share: each table is a hash in Redis or Valkey."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import redis

from course.poll_store import Expected, StoreDown

_PREFIX = "precision-lab:"
_PATIENCE_SECONDS = 2
_KEPT_SECONDS = 24 * 3600  # after a table's last change, by when its room has long expired

# KEYS are the table, then the table of each check. A missing entry reads as false.
_PUT = """
local key, value, seconds, checks = unpack(cjson.decode(ARGV[1]))
for place, check in ipairs(checks) do
    if redis.call('HGET', KEYS[place + 1], check[1]) ~= check[2] then return false end
end
if value then redis.call('HSET', KEYS[1], key, value) else redis.call('HDEL', KEYS[1], key) end
redis.call('EXPIRE', KEYS[1], seconds)
return redis.call('HLEN', KEYS[1])
"""


class RedisStore:
    def __init__(self, url: str) -> None:
        try:
            self._client: Any = redis.Redis.from_url(
                re.sub("^valkey", "redis", url.strip()),
                decode_responses=True,
                socket_timeout=_PATIENCE_SECONDS,
                socket_connect_timeout=_PATIENCE_SECONDS,
                max_connections=10_000,  # each visitor's run is a thread
            )
            self._client.connection_pool.make_connection()  # tries the address's options
        except (ValueError, TypeError, redis.RedisError):
            # The client's own message can quote the password.
            raise StoreDown(
                "Polls are off, because PRECISION_LAB_REDIS_URL is not a Redis address. Any "
                "punctuation in its password must be percent-encoded."
            ) from None
        self._put = self._client.register_script(_PUT)

    def get(self, table: str, key: str) -> str | None:
        with _answering():
            value: str | None = self._client.hget(_PREFIX + table, key)
            return value

    def values(self, table: str) -> list[str]:
        with _answering():
            return list(self._client.hvals(_PREFIX + table))

    def put(self, table: str, key: str, value: str | None, expected: Expected) -> int | None:
        tables = [_PREFIX + name for name in (table, *(name for name, _ in expected))]
        checks = [(checked, _for_lua(wanted)) for (_, checked), wanted in expected.items()]
        with _answering():
            size: int | None = self._put(
                tables, [json.dumps([key, _for_lua(value), _KEPT_SECONDS, checks])]
            )
            return size

    def drop(self, *tables: str) -> None:
        with _answering():
            self._client.delete(*(_PREFIX + table for table in tables))


def _for_lua(value: str | None) -> str | bool:
    return False if value is None else value


@contextmanager
def _answering() -> Iterator[None]:
    try:
        yield
    except redis.AuthenticationError:
        raise StoreDown("The polls' database refuses the app's password.") from None
    except redis.ResponseError:
        raise StoreDown("The polls' database refused a request. It may be full.") from None
    except (redis.RedisError, OSError, UnicodeError):
        raise StoreDown("The polls' database is not answering.") from None
