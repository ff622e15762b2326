"""Carrying out a plan: on this machine, through a pipe, or on a cluster."""
