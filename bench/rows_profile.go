package main

var profileRows = []row{}
