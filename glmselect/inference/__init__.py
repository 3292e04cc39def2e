"""Tests of each variable given all the others."""
