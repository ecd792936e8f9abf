"""Just enough of a SIP telephone, on loopback, to hold a call through a proxy."""

import io
import re
import socket
import time
import uuid

import numpy as np
import soundfile
from aiortp import RtpPacket


class Phone:
    def __init__(self, port):
        self.name, self._to, self._number = uuid.uuid4().hex, ("127.0.0.1", port), 0
        self._sip, self._rtp = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))
        for own in (self._sip, self._rtp):
            own.bind(("127.0.0.1", 0))
            own.settimeout(20)
        self._uri, self._dialog, self._sent = (
            "sip:idas@127.0.0.1",
            "To: <sip:idas@127.0.0.1>\r\n",
            0,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._sip.close()
        self._rtp.close()

    def _request(self, method, kind="", body=""):
        """The final response."""
        here = f"127.0.0.1:{self._sip.getsockname()[1]}"
        self._number += method != "ACK"
        self._sip.sendto(
            f"{method} {self._uri} SIP/2.0\r\nMax-Forwards: 70\r\n{self._dialog}"
            f"Via: SIP/2.0/UDP {here};branch=z9hG4bK{uuid.uuid4().hex}\r\n"
            f"From: <sip:{self.name}@{here}>;tag=caller\r\nContact: <sip:{self.name}@{here}>\r\n"
            f"Call-ID: {self.name}\r\nCSeq: {self._number} {method}\r\n".encode()
            + f"Content-Type: {kind}\r\n".encode() * bool(kind)
            + f"Content-Length: {len(body)}\r\n\r\n{body}".encode(),
            self._to,
        )
        while method != "ACK":
            reply = self._sip.recv(4000).decode()
            if re.match("SIP/2.0 [2-6]", reply) and f"CSeq: {self._number} {method}" in reply:
                return reply

    def dial(self):
        offer = "v=0\r\no=- 1 1 IN IP4 127.0.0.1\r\ns=-\r\nc=IN IP4 127.0.0.1\r\nt=0 0\r\n"
        offer += f"m=audio {self._rtp.getsockname()[1]} RTP/AVP 0\r\n"
        reply = self._request("INVITE", "application/sdp", offer)
        if (status := int(reply[8:11])) == 200:
            self._uri = re.search("Contact: .*?<(.*?)>", reply)[1]
            self._dialog = "".join(re.findall(r"^(?:To|Record-Route): .*\n", reply, re.MULTILINE))
            self._dialog = self._dialog.replace("Record-Route", "Route")
            self._media = "127.0.0.1", int(re.search(r"m=audio (\d+)", reply)[1])
            self._request("ACK")
        return status

    def listen(self):
        """Until the end of the next prompt."""
        spoke, quiet = False, 0
        while not spoke or quiet < 30:
            loud = len(set(RtpPacket.parse(self._rtp.recv(2000)).payload)) > 2
            spoke, quiet = spoke or loud, 0 if loud else quiet + 1

    def say(self, samples):
        soundfile.write(
            stream := io.BytesIO(), np.pad(samples, (0, 4000)), 8000, "ULAW", format="RAW"
        )
        coded = stream.getvalue()
        for start in range(0, len(coded) - 160, 160):
            self._sent += 1
            packet = RtpPacket(
                payload_type=0,
                sequence_number=self._sent,
                timestamp=160 * self._sent,
                ssrc=1,
                payload=coded[start : start + 160],
            )
            self._rtp.sendto(packet.serialize(), self._media)
            time.sleep(0.02)

    def press(self, key):
        return int(self._request("INFO", "application/dtmf-relay", f"Signal={key}\r\n")[8:11])

    def hang_up(self):
        return int(self._request("BYE")[8:11])
