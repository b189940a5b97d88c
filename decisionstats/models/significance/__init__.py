"""Tests of the terms of one model, and of one model against another."""
