"""E-mail from a call, by SMTP."""

import smtplib
import ssl
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parseaddr

from idas.settings import Mail

_TIMEOUT = 15  # Seconds.


def send_mail(settings: Mail | None, to: str, subject: str, body: str) -> None:
    if settings is None:
        raise ValueError("sending e-mail needs a [mail] section in the settings")
    if parseaddr(to)[1] != to or "@" not in to:
        raise ValueError(f"{to!r} is not one e-mail address")
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = (
        settings.sender,
        to,
        " ".join(subject.split()),
    )
    message["Date"] = formatdate(localtime=True)
    message["Message-ID"] = make_msgid(domain=settings.sender.rpartition("@")[2].strip(">"))
    message.set_content(body)
    with smtplib.SMTP(settings.host, settings.port, timeout=_TIMEOUT) as server:
        if settings.starttls:
            server.starttls(context=ssl.create_default_context())
        if settings.user:
            server.login(settings.user, settings.password)
        server.send_message(message)
