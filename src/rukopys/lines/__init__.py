"""Centerline estimation, neighbor masks and dewarped crops."""
