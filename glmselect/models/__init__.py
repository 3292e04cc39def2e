"""The null model of a response, and the estimates and tests of one model."""
