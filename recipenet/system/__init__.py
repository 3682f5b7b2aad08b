"""The world outside the program: the disk, the Hub, the terminal, and settings that a whole process shares."""
