"""The log on standard error: plain lines, or with IDAS_LOG=json, one JSON object a line."""

import logging
import os
import re

# Seven digits or more, however they are grouped; but no address, and no part of an id or a path.
_NUMBER = re.compile(r"(?<![\w./-])\+?\(?\d(?:[ ()-]{0,2}\d){6,}(?![\w/-]|\.\w)")


class _NoNumbers(logging.Filter):
    """We log no telephone number, but a library's error or a site's application might."""

    def filter(self, record: logging.LogRecord) -> bool:
        if record.exc_info:
            trace = logging.Formatter().formatException(record.exc_info)
            record.exc_info, record.exc_text = None, _NUMBER.sub("[number]", trace)
        record.msg, record.args = _NUMBER.sub("[number]", record.getMessage()), None
        return True


def start_logging(level: int = logging.WARNING) -> None:
    (handler := logging.StreamHandler()).addFilter(_NoNumbers())
    if os.environ.get("IDAS_LOG") == "json":
        from pythonjsonlogger.json import JsonFormatter

        names = {"levelname": "level", "name": "logger", "exc_info": "traceback"}
        fields = "%(levelname)s %(name)s %(message)s"
        handler.setFormatter(JsonFormatter(fields, rename_fields=names, timestamp=True))
    logging.basicConfig(format="%(message)s", handlers=[handler])
    logging.getLogger("idas").setLevel(level)
    logging.getLogger("aiosipua").setLevel(logging.ERROR)  # It traces every malformed datagram.
