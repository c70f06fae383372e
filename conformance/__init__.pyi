from ._environment import Controller as Controller
