import subprocess

import pytest

from tests.live import Mosquitto


@pytest.fixture
def guarded(tmp_path):
    """A broker that wants TLS and a password."""
    Mosquitto(tmp_path)
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem"
    names = "-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
    for command in (f"{make} {names}", "mosquitto_passwd -b -c passwords lab s3cret"):
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    settings = f"certfile {tmp_path}/ca.pem\nkeyfile {tmp_path}/key.pem\npassword_file {tmp_path}/passwords"
    with Mosquitto(tmp_path, settings) as broker:
        yield broker
