import base64
import re

MAX_BYTES = 4 << 20

_KINDS = re.compile(
    rb"(?P<png>\x89PNG\r\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8)|(?P<webp>RIFF.{4}WEBP)", re.S
)


class Image(dict[str, str]):
    """A PNG, JPEG, GIF or WebP file in a result: `mediaType` and base64 `data`, or image content over MCP."""

    def __init__(self, data: bytes) -> None:
        if not (kind := _KINDS.match(data)):
            raise ValueError("an Image takes the bytes of a PNG, JPEG, GIF or WebP file")
        if len(data) > MAX_BYTES:
            raise ValueError(f"an Image holds at most {MAX_BYTES >> 20} MiB")
        super().__init__(mediaType=f"image/{kind.lastgroup}", data=base64.b64encode(data).decode())
