package main

var randomRows = []row{}
