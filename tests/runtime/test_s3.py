"""A whole audit with its graph and its store on an S3 server on loopback."""

import json
import os
import subprocess
import sys
from dataclasses import asdict

import pytest
from servers import HOST, free_port, running

import kgeval_spark as kg

pytestmark = pytest.mark.s3
# With an endpoint and fixed keys, no client looks anywhere else.
SETTINGS = """
[spark]
"jars.packages" = "org.apache.hadoop:hadoop-aws:3.4.2"
[spark.hadoop.fs.s3a]
endpoint = "{endpoint}"
"endpoint.region" = "us-east-1"
"path.style.access" = true
"aws.credentials.provider" = "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider"
"access.key" = "test"
"secret.key" = "test"
"""


def test_an_audit_on_s3_equals_one_in_a_folder(store, inputs, extras, tmp_path):
    import boto3

    port, config = free_port(), tmp_path / "s3.toml"
    endpoint = f"http://{HOST}:{port}"
    config.write_text(SETTINGS.format(endpoint=endpoint))

    def kgeval(*arguments):
        command = [sys.executable, "-m", "kgeval_spark", *arguments, "--store", "s3a://bucket/store"]
        command += ["--config", config, "--json"]
        environment = os.environ | {"AWS_EC2_METADATA_DISABLED": "true"}
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    server = [sys.executable, "-m", "moto.server", "--host", HOST, "--port", port]
    with running(server, tmp_path / "server.log", "Running on"):
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}
        client = boto3.client("s3", endpoint_url=endpoint, **keys)
        client.create_bucket(Bucket="bucket")
        client.upload_file(str(inputs.beliefs), "bucket", "beliefs.tsv")
        assert kgeval("doctor")["ok"]
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in extras.items()]
        found = kgeval("run", "s3a://bucket/beliefs.tsv", "--gold", inputs.labels, "--rounds", 2, *flags)
        assert found["done_reason"] == "margin"
        assert found == asdict(kg.run(inputs.beliefs, store, inputs.labels, rounds=2, **extras))
        assert kgeval("status") | {"truth": found["truth"]} == found
