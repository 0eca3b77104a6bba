"""Engines that turn a network and evidence into beliefs."""
