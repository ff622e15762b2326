"""Carrying out a plan: on this resources, through a pipe, or on a cluster."""
