#!/bin/sh
# Prints the share of the fleet that gets the firmware next, given the share that has it.
case "$1" in
  0) echo 1 ;;
  1) echo 10 ;;
  *) echo 100 ;;
esac
