"""Classes generated from protos/lorelog/v1 by ci/stubs."""
