"""The plugins that steer one pytest session, and record it."""
