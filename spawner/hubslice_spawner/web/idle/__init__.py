"""Servers' reports of their use, and keeping an idle one."""
