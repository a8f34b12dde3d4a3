"""The sampler protocol, and the parts that the samplers of all tune's wheels are built from."""
