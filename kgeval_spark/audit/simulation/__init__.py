"""Audits in memory, where gold labels or recorded votes stand in for people. Start at `simulator`."""
