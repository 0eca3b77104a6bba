"""Conditional random fields (CRFs): linear chains over sentences, and graphs over table columns."""
