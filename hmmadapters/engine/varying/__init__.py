"""Recursions for transitions that vary by position."""
