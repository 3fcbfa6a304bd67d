"""The reference policy, which learns from a few episodes."""
