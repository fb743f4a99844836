"""Streams from a server on loopback, which drops each connection after one short clip."""

import base64
import contextlib
import itertools
import socket
import socketserver
import struct
import threading
import time

import cv2
import pytest
from footage import number_in, picture, read, write_scenario, write_video

import lampi
from lampi.sources import feeds
from lampi.sources.addresses import is_live, public_name
from lampi.sources.opening import open_source

LOGIN = base64.b64encode(b"nurse:SECRET")
SDP = b"v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=-\r\nt=0 0\r\nm=video 0 RTP/AVP 33\r\na=control:one\r\n"
CHUNK = 188 * 2  # whole packets of a transport stream


def request(client):
    """The lines of the next request, and whether it has the password."""
    lines = list(itertools.takewhile(bytes.strip, client.rfile))
    if not lines:
        raise ConnectionError
    return lines, any(LOGIN in line for line in lines)


def send_paced(client, chunks):
    for chunk in chunks:
        client.wfile.write(chunk)
        time.sleep(0.01)


def chunks(data):
    return [data[at : at + CHUNK] for at in range(0, len(data), CHUNK)]


def tcp(client, clips):
    send_paced(client, chunks(next(clips)))


def http(client, clips, kind=b"video/mp2t", parts=chunks):
    if not request(client)[1]:
        client.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="x"\r\n\r\n')
    else:
        send_paced(client, [b"HTTP/1.0 200 OK\r\nContent-Type: %s\r\n\r\n" % kind, *parts(next(clips))])


def mjpeg(client, clips):
    def parts(_):
        first = 100 * (client.server.served > 1)
        for number in range(first, first + 30):
            data = cv2.imencode(".jpg", picture(number))[1].tobytes()
            yield b"--x\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(data), data)

    http(client, clips, b"multipart/x-mixed-replace;boundary=x", parts)


def rtsp(client, clips):
    answers = {
        b"DESCRIBE": b"Content-Type: application/sdp\r\nContent-Length: %d\r\n\r\n%s" % (len(SDP), SDP),
        b"SETUP": b"Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n",
    }
    method = None
    while method != b"PLAY":
        lines, known = request(client)
        method, count = lines[0].split()[0], next(line for line in lines if line.startswith(b"CSeq"))
        refusal = b'RTSP/1.0 401 No\r\n%sWWW-Authenticate: Basic realm="x"\r\n\r\n' % count
        client.wfile.write(
            b"RTSP/1.0 200 OK\r\n" + count + answers.get(method, b"\r\n") if known else refusal
        )
    packets = enumerate(chunks(next(clips)))
    send_paced(
        client, (struct.pack(">cBHBBHII", b"$", 0, 12 + len(p), 128, 33, n, n, 1) + p for n, p in packets)
    )


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """Two transport streams, whose frames show numbers from 0 and from 100."""
    path = tmp_path_factory.mktemp("clips") / "a.ts"
    images = [[picture(first + number) for number in range(30)] for first in (0, 100)]
    return [write_video(path, images=each, encoder={"bf": "0"}).read_bytes() for each in images]


@pytest.fixture
def serve(clips, monkeypatch):
    """Starts a server, and gives its host and port. After the two clips it hangs up on everyone."""
    monkeypatch.delenv("http_proxy", raising=False)
    monkeypatch.setattr(feeds, "_RECONNECT_AFTER", 0.01)
    with contextlib.ExitStack() as stack:

        def start(protocol):
            def counted():
                for server.served, clip in enumerate(clips, 1):
                    yield clip

            class Client(socketserver.StreamRequestHandler):
                def handle(self):
                    with contextlib.suppress(OSError, StopIteration):
                        protocol(self, left)

            left, server = counted(), stack.enter_context(socketserver.TCPServer(("127.0.0.1", 0), Client))
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            return f"127.0.0.1:{server.server_address[1]}"

        yield start


@pytest.mark.parametrize(
    ("scheme", "protocol"), [("tcp", tcp), ("http", http), ("http", mjpeg), ("rtsp", rtsp)]
)
def test_a_stream_is_live_and_goes_on_after_a_drop(serve, scheme, protocol):
    host, frames = serve(protocol), []
    source = open_source(f"{scheme}://nurse:SECRET@{host}/SECRET?token=SECRET")
    for frame in source:
        frames.append(frame)
        if number_in(frame) >= 100:
            break
    assert source.live and source.name == f"{scheme}://{host}"
    assert number_in(frames[0]) < 30 and number_in(frames[-1]) >= 100
    assert all(a.index < b.index and a.time < b.time for a, b in itertools.pairwise(frames))


def test_udp(clips):
    with socket.socket(type=socket.SOCK_DGRAM) as free:
        free.bind(("127.0.0.1", 0))
        place = free.getsockname()
    done = threading.Event()

    def send():
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            for chunk in itertools.takewhile(
                lambda _: not done.wait(0.005), itertools.cycle(chunks(clips[1]))
            ):
                sender.sendto(chunk, place)

    threading.Thread(target=send, daemon=True).start()
    try:
        assert number_in(next(iter(open_source(f"udp://127.0.0.1:{place[1]}?localaddr=127.0.0.1")))) >= 100
    finally:
        done.set()


def test_a_recording_on_a_web_server_is_played_once_at_its_own_pace(serve, tmp_path):
    data = write_video(tmp_path / "a.mkv", 10).read_bytes()
    host = serve(lambda client, clips: http(client, clips, b"video/x-matroska", lambda _: [data]))
    frames, _ = read(f"http://nurse:SECRET@{host}/a.mkv")
    assert number_in(frames[-1]) == frames[-1].index == 9 and frames[-1].time > 0.2


def test_no_secret_reaches_any_output_even_when_the_stream_is_lost(
    serve, tmp_path, lampi_command, monkeypatch
):
    monkeypatch.setattr(feeds, "_STREAM_PATIENCE", 1.5)
    (out := tmp_path / "out").mkdir()
    host, script = serve(rtsp), write_scenario(tmp_path)
    address = f"rtsp://nurse:SECRET@{host}/SECRET?token=SECRET"
    lost = lampi_command(
        "run", script, "--source", address, "--trace", out / "t.db", "--results", out / "r.jsonl"
    )
    assert lost[0] == 1 and f"rtsp://{host} has sent no frame" in lost[2]
    refused = [
        lampi_command(*arguments)
        for arguments in (
            ["run", script, "--no-trace", "--source", address],
            ["run", script, "--no-trace", "--source", address.replace("rtsp", "rstp")],
            ["run", script, "--no-trace", "--source", address, address + "2" * 5000],
            ["evaluate", script, "--source", address],
            ["trace", "export", out / "t.db", "-o", out / "a.mp4", "--source", address],
        )
    ]
    assert [status for status, _, _ in refused] == [2] * 5
    with lampi.open_trace(out / "t.db") as trace:
        everything = repr([lost, refused, trace.header, [path.read_bytes() for path in out.iterdir()]])
    assert "SECRET" not in everything and "nurse" not in everything


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("rtsp://a:p@ss@camera.invalid:554/x", "rtsp://camera.invalid:554"),
        ("rtmp://[::1]/live/key", "rtmp://[::1]"),
        ("rtsp://a:12/34@camera.invalid", "the rtsp stream"),
        ("http://camera.invalid/?key=a@b", "the http stream"),
    ],
)
def test_the_name_of_a_stream_holds_no_secret(address, name):
    assert is_live(address) and public_name(address) == name


@pytest.mark.parametrize("name", ["a.m3u8", "a.mp4", "a.sdp"])
def test_a_file_never_causes_a_fetch(serve, tmp_path, name):
    visits = []
    host = serve(lambda client, clips: visits.append(client))
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://{host}/a.ts\n#EXT-X-ENDLIST\n"
    (tmp_path / name).write_text(playlist)
    with pytest.raises(lampi.InputError, match="not a video"):
        read(tmp_path / name)
    assert not visits
